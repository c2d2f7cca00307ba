// The functions of c_api_opaque.h and common.h that came after TFLite 2.14, from within a custom
// op.
#include <string.h>

#include "client.h"
#include "tensorflow/lite/c/c_api_opaque.h"

static void expect_lifetime(const TfLiteOpaqueTensor* tensor, TfLiteAllocationStrategy strategy,
                            TfLiteRunStability address, TfLiteRunStability data,
                            TfLiteRunStep data_step, TfLiteRunStep shape_step) {
  CHECK(TfLiteOpaqueTensorGetAllocationStrategy(tensor) == strategy);
  CHECK(TfLiteOpaqueTensorGetBufferAddressStability(tensor) == address);
  CHECK(TfLiteOpaqueTensorGetDataStability(tensor) == data);
  CHECK(TfLiteOpaqueTensorGetDataKnownStep(tensor) == data_step);
  CHECK(TfLiteOpaqueTensorGetShapeKnownStep(tensor) == shape_step);
}

// This runs while the interpreter is still being built.
static void* init(TfLiteOpaqueContext* context, const char* options, size_t length) {
  const int* indices;
  int count;
  (void)options, (void)length;
  CHECK(TfLiteOpaqueContextGetOutputs(context, &indices, &count) == kTfLiteOk && indices[0] == 2);
  CHECK(TfLiteOpaqueContextGetVariables(context, &indices, &count) == kTfLiteOk && count == 0);
  return NULL;
}

static TfLiteStatus prepare(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  TfLiteOpaqueTensorBuilder* builder = TfLiteOpaqueTensorBuilderCreate();
  const TfLiteQuantizationParams params = {0.5, 3};
  TfLiteOpaqueTensorBuilderSetQuantizationParams(
      TfLiteOpaqueTensorBuilderSetType(builder, kTfLiteFloat32), params);
  int index;
  TfLiteOpaqueTensorBuilderSetAllocationType(builder, kTfLiteDynamic);
  CHECK(TfLiteOpaqueContextAddTensor(context, builder, &index) == kTfLiteError);
  TfLiteOpaqueTensorBuilderSetAllocationType(builder, kTfLiteArenaRw);
  CHECK_OK(TfLiteOpaqueContextAddTensor(context, builder, &index));
  TfLiteOpaqueTensorBuilderDelete(builder);
  CHECK(index >= 2 && TfLiteOpaqueContextGetNumTensors(context) == index + 1u);
  CHECK_OK(TfLiteOpaqueNodeSetTemporaries(node, &index, 1));
  TfLiteIntArray* dims = TfLiteIntArrayCreate(1);
  dims->data[0] = 100;
  return TfLiteOpaqueContextResizeTensor(context,
                                         TfLiteOpaqueContextGetOpaqueTensor(context, index), dims);
}

static TfLiteStatus invoke(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const int* temporaries;
  int count, file;
  CHECK_OK(TfLiteOpaqueNodeTemporaries(node, &temporaries, &count));
  TfLiteOpaqueTensor* scratch = TfLiteOpaqueContextGetOpaqueTensor(context, temporaries[0]);
  CHECK(count == 1 && TfLiteOpaqueTensorByteSize(scratch) == 400);
  CHECK(TfLiteOpaqueTensorGetQuantizationParams(scratch).zero_point == 3);
  memset(TfLiteOpaqueTensorData(scratch), 0, 400);
  expect_lifetime(scratch, kTfLiteAllocationStrategyArena, kTfLiteRunStabilityUnstable,
                  kTfLiteRunStabilitySingleRun, kTfLiteRunStepEval, kTfLiteRunStepPrepare);
  const int input = TfLiteOpaqueNodeGetInputTensorIndex(node, 0);
  CHECK(TfLiteOpaqueNodeGetOutputTensorIndex(node, 0) == input + 1);
  CHECK(TfLiteOpaqueNodeGetInputTensorIndex(node, 1) == -1);

  size_t bytes;
  const char* metadata;
  void* external;
  int64_t offset, size;
  CHECK(TfLiteOpaqueContextGetSizeOfType(context, kTfLiteInt16, &bytes) == kTfLiteOk && bytes == 2);
  CHECK(TfLiteOpaqueContextGetMetadata(context, "absent", &metadata, &bytes) == kTfLiteError);
  CHECK(TfLiteOpaqueContextGetExternalContext(context, &external, kTfLiteCpuBackendContext) == 0);
  CHECK(external && TfLiteOpaqueContextGetNumNodes(context) == 2);
  CHECK(TfLiteOpaqueContextGetNodeInitDataMmapInfo(context, node, &file, &offset, &size));
  printf("invoked on %d\n", input);
  return kTfLiteOk;
}

static void clone_a_tensor(void) {
  TfLiteTensor tensor = {0};
  TfLiteOpaqueTensor* opaque = (TfLiteOpaqueTensor*)&tensor;
  CHECK_OK(TfLiteOpaqueTensorWriteString(opaque, "text", 4));
  expect_lifetime(opaque, kTfLiteAllocationStrategyMalloc, kTfLiteRunStabilitySingleRun,
                  kTfLiteRunStabilitySingleRun, kTfLiteRunStepEval, kTfLiteRunStepEval);
  TfLiteTensor clone = TfLiteTensorClone(tensor);
  CHECK(clone.data.raw != tensor.data.raw &&
        !memcmp(clone.data.raw, tensor.data.raw, tensor.bytes));
  CHECK(TfLiteTensorGetDimsSignature(&clone) == clone.dims && clone.dims != tensor.dims);
  TfLiteTensorFree(&clone), TfLiteTensorFree(&tensor);
  TfLiteOpaqueTensorSetNonCpuAllocation(opaque);
  CHECK(TfLiteTensorGetAllocationStrategy(&tensor) == kTfLiteAllocationStrategyUnknown);
}

int main(void) {
  TfLiteOperator* op = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Scale", 1, NULL);
  TfLiteOperatorSetInit(op, init);
  TfLiteOperatorSetPrepare(op, prepare);
  TfLiteOperatorSetInvoke(op, invoke);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddOperator(options, op);
  CHECK_OK(fill_and_invoke(allocated("scale", options), 0));
  clone_a_tensor();
  return 0;
}
