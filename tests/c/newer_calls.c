// Functions that came after TFLite 2.14, so that Debian's library cannot answer for them.
// It runs in the folder of models that support/c_cases.py writes.
#include <string.h>

#include "cases.h"
#include "client.h"
#include "scale_op.h"

static void variable_tensors(void) {
  TfLiteInterpreter* lstm = allocated("lstm", NULL);
  CHECK(TfLiteInterpreterGetVariableTensorCount(lstm) == 2);
  CHECK(!TfLiteInterpreterGetVariableTensor(lstm, -1));
  CHECK(!TfLiteInterpreterGetVariableTensor(lstm, 2));
  const TfLiteTensor* state = TfLiteInterpreterGetVariableTensor(lstm, 0);
  CHECK(state->is_variable);
  CHECK_OK(fill_and_invoke(lstm, 0));
  CHECK(state->data.f[0] != 0);
  CHECK_OK(TfLiteInterpreterResetVariableTensors(lstm));
  CHECK(state->data.f[0] == 0);
}

static TfLiteStatus give_output(TfLiteInterpreter* add, void* data, size_t size, int64_t flags) {
  const TfLiteCustomAllocation allocation = {data, size};
  int index = TfLiteInterpreterGetOutputTensorIndex(add, 0);
  return TfLiteInterpreterSetCustomAllocationForTensor(add, index, &allocation, flags);
}

static void custom_allocation(void) {
  static float own[32] __attribute__((aligned(64)));
  TfLiteInterpreter* add = create("add", NULL);
  CHECK(give_output(add, own + 1, 64, kTfLiteCustomAllocationFlagsNone) == kTfLiteError);
  CHECK_OK(give_output(add, own + 1, 64, kTfLiteCustomAllocationFlagsSkipAlignCheck));
  CHECK_OK(give_output(add, own, sizeof own, kTfLiteCustomAllocationFlagsNone));
  CHECK_OK(TfLiteInterpreterAllocateTensors(add));
  CHECK(TfLiteTensorData(TfLiteInterpreterGetOutputTensor(add, 0)) == own);
  CHECK(digest(add, 0) == digest(allocated("add", NULL), 0));
}

static void wrong_custom_allocations(void) {
  static float own[32] __attribute__((aligned(64)));
  const TfLiteCustomAllocation allocation = {own, sizeof own};
  TfLiteInterpreter* add = create("add", NULL);
  CHECK(TfLiteInterpreterSetCustomAllocationForTensor(NULL, 0, &allocation, 0) == kTfLiteError);
  CHECK(TfLiteInterpreterSetCustomAllocationForTensor(add, -1, &allocation, 0) == kTfLiteError);
  CHECK(TfLiteInterpreterSetCustomAllocationForTensor(add, 9999, &allocation, 0) == kTfLiteError);
  CHECK(TfLiteInterpreterSetCustomAllocationForTensor(add, 0, NULL, 0) == kTfLiteError);
  CHECK(give_output(add, NULL, 64, 0) == kTfLiteError);
  CHECK_OK(give_output(add, own, sizeof(float), 0));
  CHECK(TfLiteInterpreterAllocateTensors(add) != kTfLiteOk);
}

static TfLiteStatus count_and_invoke(void* count, TfLiteOpaqueContext* context,
                                     TfLiteOpaqueNode* node) {
  ++*(int*)count;
  return opaque_invoke(context, node);
}

static void operator_with_data(void) {
  int count = 0;
  TfLiteOperator* op = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Scale", 1, &count);
  CHECK(TfLiteOperatorGetUserData(op) == &count);
  CHECK(TfLiteOperatorGetBuiltInCode(op) == kTfLiteBuiltinCustom);
  CHECK(TfLiteOperatorGetVersion(op) == 1);
  CHECK(strcmp(TfLiteOperatorGetCustomName(op), "Scale") == 0);
  TfLiteOperatorSetInit(op, opaque_init);
  TfLiteOperatorSetFree(op, opaque_free);
  TfLiteOperatorSetPrepare(op, opaque_prepare);
  CHECK_OK(TfLiteOperatorSetInvokeWithData(op, count_and_invoke));
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddOperator(options, op);
  TfLiteInterpreter* scale = allocated("scale", options);
  CHECK_OK(fill_and_invoke(scale, 0));
  CHECK(count == 2);
  CHECK(TfLiteInterpreterGetOutputTensor(scale, 0)->data.f[0] == -0.5 * 2 * 3);
  TfLiteInterpreterDelete(scale);
  TfLiteOperatorDelete(op);
  CHECK(live_scale_ops == 0);
}

// TFLite 2.17's pair of functions.
static void operator_of_three_arguments(void) {
  int data;
  TfLiteOperator* with = TfLiteOperatorCreateWithData(kTfLiteBuiltinCustom, "Scale", 2, &data);
  TfLiteOperator* without = TfLiteOperatorCreate(kTfLiteBuiltinCustom, "Scale", 3);
  CHECK(TfLiteOperatorGetUserData(with) == &data && TfLiteOperatorGetVersion(with) == 2);
  CHECK(!TfLiteOperatorGetUserData(without) && TfLiteOperatorGetVersion(without) == 3);
}

int main(void) {
  CASE(variable_tensors());
  CASE(custom_allocation());
  CASE(wrong_custom_allocations());
  CASE(operator_with_data());
  CASE(operator_of_three_arguments());
  return 0;
}
