// Prints the class that a float model gives to a test pattern. From the project's root:
//
//   resolver-gen generated/example.tflite --format c -o build/sdk/
//   cmake -S examples/c -B build/classify -DCMAKE_PREFIX_PATH="$PWD/build/sdk"
//   cmake --build build/classify
//   build/classify/classify generated/example.tflite
#include <stdio.h>

#include "tensorflow/lite/c/c_api.h"

static int fail(const char* reason) {
  fprintf(stderr, "classify: %s\n", reason);
  return 1;
}

static int classify(TfLiteInterpreter* interpreter) {
  if (TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) return fail("cannot allocate");

  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  if (TfLiteTensorType(input) != kTfLiteFloat32) return fail("the input is not float32");
  float* pixels = TfLiteTensorData(input);
  for (size_t i = 0; i < TfLiteTensorByteSize(input) / sizeof(float); i++) {
    pixels[i] = (float)(i % 256) / 255;
  }

  if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) return fail("cannot run the model");

  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  if (TfLiteTensorType(output) != kTfLiteFloat32) return fail("the output is not float32");
  const float* scores = TfLiteTensorData(output);
  size_t best = 0;
  for (size_t i = 1; i < TfLiteTensorByteSize(output) / sizeof(float); i++) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %zu\n", best);
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 2) return fail("give one argument, the model");
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  TfLiteInterpreter* interpreter = model ? TfLiteInterpreterCreate(model, NULL) : NULL;
  int status = interpreter ? classify(interpreter) : fail("cannot load the model");
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return status;
}
