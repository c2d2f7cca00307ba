// What most test programs do with a model.
#ifndef TESTS_C_CLIENT_H_
#define TESTS_C_CLIENT_H_

#include "check.h"
#include "tensorflow/lite/c/c_api_experimental.h"

// The interpreter keeps the model alive.
static inline TfLiteInterpreter* create(const char* path, const TfLiteInterpreterOptions* options) {
  TfLiteModel* model = TfLiteModelCreateFromFile(path);
  CHECK(model);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteModelDelete(model);
  return interpreter;
}

static inline TfLiteInterpreter* allocated(const char* path,
                                           const TfLiteInterpreterOptions* options) {
  TfLiteInterpreter* interpreter = create(path, options);
  CHECK(interpreter);
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  return interpreter;
}

static inline char* read_file(const char* path, size_t* size) {
  FILE* file = fopen(path, "rb");
  CHECK(file && fseek(file, 0, SEEK_END) == 0);
  *size = ftell(file);
  rewind(file);
  char* data = (char*)malloc(*size);
  CHECK(data && fread(data, 1, *size, file) == *size);
  fclose(file);
  return data;
}

// Floats are multiples of a quarter, so that every version of TFLite adds them up alike.
static inline void fill(TfLiteTensor* tensor, int seed) {
  size_t size = TfLiteTensorByteSize(tensor);
  if (TfLiteTensorType(tensor) == kTfLiteFloat32) {
    for (size_t i = 0; i < size / sizeof(float); i++)
      tensor->data.f[i] = (i + seed) % 7 / 4.0 - 0.5;
  } else {
    for (size_t i = 0; i < size; i++) tensor->data.uint8[i] = 37 * i + seed;
  }
}

static inline TfLiteStatus fill_and_invoke(TfLiteInterpreter* interpreter, int seed) {
  for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter); i++) {
    fill(TfLiteInterpreterGetInputTensor(interpreter, i), seed + i);
  }
  return TfLiteInterpreterInvoke(interpreter);
}

// Runs the model, and gives a hash of its first output.
static inline uint64_t digest(TfLiteInterpreter* interpreter, int seed) {
  CHECK_OK(fill_and_invoke(interpreter, seed));
  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  uint64_t hash = 0;
  for (size_t i = 0; i < output->bytes; i++) hash = hash * 1000003 + output->data.uint8[i];
  return hash;
}

#endif  // TESTS_C_CLIENT_H_
