// The C functions of an interpreter. Where upstream would crash on a null or an index, these fail.
#include "delegate.h"
#include "interpreter.h"
#include "table.h"
#include "tensorflow/lite/c/c_api_experimental.h"

using shim::kSubGraphInputs;
using shim::kSubGraphOutputs;

const char* TfLiteVersion() { return build_table.text(build_table.version); }

const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }

int TfLiteSchemaVersion() { return 3; }

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter* self) {
  return self ? self->indices(kSubGraphInputs).size() : 0;
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter* self) {
  return self ? self->indices(kSubGraphOutputs).size() : 0;
}

const int* TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter* self) {
  return self ? self->indices(kSubGraphInputs).data() : nullptr;
}

const int* TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter* self) {
  return self ? self->indices(kSubGraphOutputs).data() : nullptr;
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* self, int32_t input) {
  return self ? self->indices(kSubGraphInputs).Integer(input) : -1;
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* self, int32_t output) {
  return self ? self->indices(kSubGraphOutputs).Integer(output) : -1;
}

TfLiteTensor* TfLiteInterpreterGetTensor(const TfLiteInterpreter* self, int index) {
  return self ? self->Tensor(0, index) : nullptr;
}

TfLiteTensor* TfLiteInterpreterGetInputTensor(const TfLiteInterpreter* self, int32_t input) {
  return TfLiteInterpreterGetTensor(self, TfLiteInterpreterGetInputTensorIndex(self, input));
}

const TfLiteTensor* TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter* self,
                                                     int32_t output) {
  return TfLiteInterpreterGetTensor(self, TfLiteInterpreterGetOutputTensorIndex(self, output));
}

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter* self, int32_t input,
                                                const int* dims, int32_t rank) {
  if (!self) return kTfLiteError;
  return self->Resize(0, TfLiteInterpreterGetInputTensorIndex(self, input), dims, rank, false);
}

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter* self) {
  return self ? self->Allocate(0) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter* self) {
  return self ? self->Invoke(0) : kTfLiteError;
}

TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter* self) {
  if (!self || !self->cancellable) return kTfLiteError;
  __atomic_store_n(&self->cancelled, true, __ATOMIC_RELAXED);
  return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* self) {
  if (!self) return kTfLiteError;
  return self->guard.Run([&] { return litert_subgraph_reset_variables(self->subgraph(0)); });
}

TfLiteTensor* TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter* self, int32_t variable) {
  const uint32_t count = self ? self->outline(0).Number<uint32_t>(shim::kOutlineTensorCount) : 0;
  for (uint32_t index = 0; index < count; ++index) {
    TfLiteTensor* tensor = self->Tensor(0, index);
    if (tensor->is_variable && variable-- == 0) return tensor;
  }
  return nullptr;
}

int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter* self) {
  int32_t count = 0;
  while (TfLiteInterpreterGetVariableTensor(self, count)) ++count;
  return count;
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* self,
                                                      TfLiteDelegate* delegate) {
  if (!self) return kTfLiteError;
  return self->guard.Run([&] { return const_cast<TfLiteInterpreter*>(self)->Apply(delegate); });
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* self, int index,
                                                           const TfLiteCustomAllocation* allocation,
                                                           int64_t flags) {
  if (!TfLiteInterpreterGetTensor(self, index) || !allocation) return kTfLiteError;
  if (!litert_subgraph_set_allocation) {
    return self->guard.reporter.Fail(
        "This LiteRT release has no custom allocations. Build from a newer one.");
  }
  return self->guard.Run(
      [&] { return litert_subgraph_set_allocation(self->subgraph(0), index, allocation, flags); });
}

TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* self, int index) {
  if (!TfLiteInterpreterGetTensor(self, index)) return kTfLiteError;
  return self->guard.Run([&] { return litert_subgraph_make_readable(self->subgraph(0), index); });
}

TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter* self, TfLiteTensor* tensor,
                                              TfLiteBufferHandle handle,
                                              TfLiteOpaqueDelegate* delegate) {
  if (!self || !tensor || (tensor->delegate && tensor->delegate != delegate)) return kTfLiteError;
  tensor->delegate = delegate;
  if (tensor->buffer_handle != kTfLiteNullBufferHandle) {
    if (!delegate) return kTfLiteError;
    TF_LITE_ENSURE_STATUS(self->guard.Run([&] {
      return shim::FreeBufferHandle(self->contexts[0], delegate, &tensor->buffer_handle);
    }));
  }
  tensor->buffer_handle = handle;
  return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter* self, int index,
                                              TfLiteBufferHandle* handle,
                                              TfLiteOpaqueDelegate** delegate) {
  const TfLiteTensor* tensor = TfLiteInterpreterGetTensor(self, index);
  if (!tensor || !handle || !delegate) return kTfLiteError;
  *handle = tensor->buffer_handle;
  *delegate = tensor->delegate;
  return kTfLiteOk;
}

void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter* self, bool allow) {
  if (self) self->outputs_may_stay_in_delegate = allow;
}
