// Calls on which upstream crashes or reads out of bounds. Each must give an error, NULL or 0.
// It runs in the folder of models that support/c_cases.py writes.
#include "cases.h"
#include "client.h"
#include "scale_op.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"

#define FAILS(call) CASE(CHECK((call) != kTfLiteOk))
#define GIVES_NOTHING(call) CASE(CHECK(!(call)))
#define GIVES_NO_NUMBER(call) CASE(CHECK((call) <= 0))

static const int dims[] = {2, 3};
static float values[6];

static void null_interpreter(void) {
  FAILS(TfLiteInterpreterAllocateTensors(NULL));
  FAILS(TfLiteInterpreterInvoke(NULL));
  FAILS(TfLiteInterpreterCancel(NULL));
  FAILS(TfLiteInterpreterResetVariableTensors(NULL));
  FAILS(TfLiteInterpreterResizeInputTensor(NULL, 0, dims, 2));
  FAILS(TfLiteInterpreterModifyGraphWithDelegate(NULL, NULL));
  GIVES_NO_NUMBER(TfLiteInterpreterGetInputTensorCount(NULL));
  GIVES_NO_NUMBER(TfLiteInterpreterGetOutputTensorCount(NULL));
  GIVES_NO_NUMBER(TfLiteInterpreterGetInputTensorIndex(NULL, 0));
  GIVES_NO_NUMBER(TfLiteInterpreterGetOutputTensorIndex(NULL, 0));
  GIVES_NO_NUMBER(TfLiteInterpreterGetSignatureCount(NULL));
  GIVES_NOTHING(TfLiteInterpreterInputTensorIndices(NULL));
  GIVES_NOTHING(TfLiteInterpreterOutputTensorIndices(NULL));
  GIVES_NOTHING(TfLiteInterpreterGetInputTensor(NULL, 0));
  GIVES_NOTHING(TfLiteInterpreterGetOutputTensor(NULL, 0));
  GIVES_NOTHING(TfLiteInterpreterGetTensor(NULL, 0));
  GIVES_NOTHING(TfLiteInterpreterGetSignatureKey(NULL, 0));
  GIVES_NOTHING(TfLiteInterpreterGetSignatureRunner(NULL, "double"));
  CASE(TfLiteSetAllowBufferHandleOutput(NULL, true));
}

static void null_runner(void) {
  FAILS(TfLiteSignatureRunnerAllocateTensors(NULL));
  FAILS(TfLiteSignatureRunnerInvoke(NULL));
  FAILS(TfLiteSignatureRunnerCancel(NULL));
  FAILS(TfLiteSignatureRunnerResizeInputTensor(NULL, "x", dims, 2));
  GIVES_NOTHING(TfLiteSignatureRunnerGetInputCount(NULL));
  GIVES_NOTHING(TfLiteSignatureRunnerGetOutputCount(NULL));
  GIVES_NOTHING(TfLiteSignatureRunnerGetInputName(NULL, 0));
  GIVES_NOTHING(TfLiteSignatureRunnerGetOutputName(NULL, 0));
  GIVES_NOTHING(TfLiteSignatureRunnerGetInputTensor(NULL, "x"));
  GIVES_NOTHING(TfLiteSignatureRunnerGetOutputTensor(NULL, "y"));
}

static void null_tensor(void) {
  FAILS(TfLiteTensorCopyFromBuffer(NULL, values, sizeof values));
  FAILS(TfLiteTensorCopyToBuffer(NULL, values, sizeof values));
  FAILS(TfLiteTensorRealloc(4, NULL));
  GIVES_NO_NUMBER(TfLiteTensorNumDims(NULL));
  GIVES_NO_NUMBER(TfLiteTensorDim(NULL, 0));
  GIVES_NOTHING(TfLiteTensorType(NULL));
  GIVES_NOTHING(TfLiteTensorByteSize(NULL));
  GIVES_NOTHING(TfLiteTensorData(NULL));
  GIVES_NOTHING(TfLiteTensorName(NULL));
  GIVES_NOTHING(TfLiteTensorQuantizationParams(NULL).scale);
  GIVES_NOTHING(TfLiteOpaqueTensorData(NULL));
  CASE(TfLiteTensorDataFree(NULL));
}

static void null_options(void) {
  static const TfLiteRegistration scale = SCALE_OP;
  FAILS(TfLiteInterpreterOptionsEnableCancellation(NULL, true));
  GIVES_NOTHING(TfLiteInterpreterOptionsCopy(NULL));
  CASE(TfLiteInterpreterOptionsSetNumThreads(NULL, 1));
  CASE(TfLiteInterpreterOptionsAddDelegate(NULL, NULL));
  CASE(TfLiteInterpreterOptionsSetErrorReporter(NULL, NULL, NULL));
  CASE(TfLiteInterpreterOptionsSetUseNNAPI(NULL, true));
  CASE(TfLiteInterpreterOptionsSetEnableDelegateFallback(NULL, true));
  CASE(TfLiteInterpreterOptionsSetOpResolver(NULL, NULL, NULL, NULL));
  CASE(TfLiteInterpreterOptionsAddRegistrationExternal(NULL, opaque_scale_op()));
  CASE(TfLiteInterpreterOptionsAddCustomOp(NULL, "Scale", &scale, 1, 1));
  CASE(TfLiteInterpreterOptionsAddBuiltinOp(NULL, kTfLiteBuiltinAdd, &scale, 1, 1));
  CASE(TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptionsCreate(), NULL, &scale, 1, 1));
  CASE(TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptionsCreate(), "Scale", NULL, 1, 1));
  CASE(TfLiteRegistrationExternalSetInvoke(NULL, opaque_invoke));
}

static void null_sources(void) {
  GIVES_NOTHING(TfLiteModelCreateFromFileWithErrorReporter("absent", NULL, NULL));
  GIVES_NOTHING(TfLiteExternalDelegateCreate(NULL));
  FAILS(TfLiteExternalDelegateOptionsInsert(NULL, "key", "value"));
  CASE(TfLiteExternalDelegateDelete(NULL));
}

static void bad_indices(void) {
  TfLiteInterpreter* add = allocated("add", NULL);
  const TfLiteTensor* tensor = TfLiteInterpreterGetInputTensor(add, 0);
  GIVES_NOTHING(TfLiteInterpreterGetInputTensor(add, -1));
  GIVES_NOTHING(TfLiteInterpreterGetInputTensor(add, 2));
  GIVES_NOTHING(TfLiteInterpreterGetOutputTensor(add, -1));
  GIVES_NOTHING(TfLiteInterpreterGetOutputTensor(add, 1));
  GIVES_NO_NUMBER(TfLiteInterpreterGetInputTensorIndex(add, INT32_MAX));
  GIVES_NO_NUMBER(TfLiteInterpreterGetOutputTensorIndex(add, INT32_MAX));
  GIVES_NO_NUMBER(TfLiteTensorDim(tensor, -1));
  GIVES_NO_NUMBER(TfLiteTensorDim(tensor, INT32_MAX));
  FAILS(TfLiteInterpreterResizeInputTensor(add, -1, dims, 2));
  FAILS(TfLiteInterpreterResizeInputTensor(add, 2, dims, 2));
}

static void bad_arguments(void) {
  TfLiteInterpreter* add = allocated("add", NULL);
  TfLiteTensor* tensor = TfLiteInterpreterGetInputTensor(add, 0);
  TfLiteTensor* unallocated = TfLiteInterpreterGetInputTensor(create("add", NULL), 0);
  TfLiteSignatureRunner* runner =
      TfLiteInterpreterGetSignatureRunner(create("signatures", NULL), "double");
  FAILS(TfLiteInterpreterResizeInputTensor(add, 0, NULL, 2));
  FAILS(TfLiteInterpreterResizeInputTensor(add, 0, dims, -1));
  FAILS(TfLiteTensorCopyFromBuffer(tensor, NULL, sizeof values));
  FAILS(TfLiteTensorCopyToBuffer(tensor, NULL, sizeof values));
  FAILS(TfLiteTensorCopyFromBuffer(unallocated, values, sizeof values));
  FAILS(TfLiteTensorCopyToBuffer(unallocated, values, sizeof values));
  FAILS(TfLiteSignatureRunnerResizeInputTensor(runner, NULL, dims, 2));
  FAILS(TfLiteSignatureRunnerResizeInputTensor(runner, "x", NULL, 2));
  FAILS(TfLiteSignatureRunnerResizeInputTensor(runner, "x", dims, -1));
  GIVES_NOTHING(TfLiteSignatureRunnerGetInputTensor(runner, NULL));
  GIVES_NOTHING(TfLiteSignatureRunnerGetOutputTensor(runner, NULL));
}

int main(void) {
  null_interpreter();
  null_runner();
  null_tensor();
  null_options();
  null_sources();
  bad_indices();
  bad_arguments();
  return 0;
}
