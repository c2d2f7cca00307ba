// program MODEL: what a user of the first SDK wrote. MODEL negates four floats.
#include <stdio.h>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tflite/delegates/xnnpack/xnnpack_delegate.h"

static TfLiteStatus scale(void* factor, TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const float* from = TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetInput(context, node, 0));
  float* to = TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0));
  for (int i = 0; i < 4; i++) to[i] = from[i] * *(float*)factor;
  return kTfLiteOk;
}

static void run(const TfLiteModel* model, const TfLiteInterpreterOptions* options) {
  float values[4] = {1, -2, 3, 0.5};
  TfLiteInterpreter* interpreter = options ? TfLiteInterpreterCreateWithSelectedOps(model, options)
                                           : TfLiteInterpreterCreate(model, NULL);
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, NULL);
  const char* name = TfLiteSignatureRunnerGetOutputName(runner, 0);
  TfLiteSignatureRunnerDelete(runner);
  const int failed =
      TfLiteInterpreterAllocateTensors(interpreter) ||
      TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(interpreter, 0), values, 16) ||
      TfLiteInterpreterInvoke(interpreter) ||
      TfLiteTensorCopyToBuffer(TfLiteInterpreterGetOutputTensor(interpreter, 0), values, 16);
  printf("%s = %g %g %g %g\n", failed ? "failed" : name, values[0], values[1], values[2],
         values[3]);
  TfLiteInterpreterDelete(interpreter);
}

int main(int argc, char** argv) {
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[argc - 1]);
  run(model, NULL);

  float factor = 10;
  TfLiteOperator* op = TfLiteOperatorCreate(kTfLiteBuiltinNeg, NULL, 1, &factor);
  TfLiteOperatorSetInvokeWithData(op, scale);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddOperator(options, op);
  run(model, options);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteOperatorDelete(op);
  TfLiteModelDelete(model);

  TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
  settings.num_threads = 2;
  settings.flags |= TFLITE_XNNPACK_DELEGATE_FLAG_QU8;
  TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&settings);
  puts(delegate ? "XNNPACK" : "no XNNPACK");
  TfLiteXNNPackDelegateDelete(delegate);
  return 0;
}
