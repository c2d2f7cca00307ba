// What common.h declares of a tensor. Not every release of LiteRT checks these for a null.
#include "crossing.h"
#include "litert.h"

namespace {

struct Lifetime {
  uint8_t strategy, address_stability, data_stability, data_step, shape_step;
};

#define ROW(strategy, address, data, data_step, shape_step)                                      \
  {kTfLiteAllocationStrategy##strategy, kTfLiteRunStability##address, kTfLiteRunStability##data, \
   kTfLiteRunStep##data_step, kTfLiteRunStep##shape_step}

// By TfLiteAllocationType. The last also stands for any that is unknown.
constexpr Lifetime kLifetimes[] = {
    ROW(None, AcrossRuns, AcrossRuns, Init, Init),
    ROW(MMap, AcrossRuns, AcrossRuns, Init, Init),
    ROW(Arena, Unstable, SingleRun, Eval, Prepare),
    ROW(Arena, Unstable, AcrossRuns, Eval, Prepare),
    ROW(Malloc, SingleRun, SingleRun, Eval, Eval),
    ROW(Malloc, SingleRun, SingleRun, Prepare, Prepare),
    ROW(Unknown, Unknown, Unknown, Unknown, Unknown),
    ROW(New, AcrossRuns, SingleRun, Eval, Eval),
    ROW(Unknown, Unknown, Unknown, Unknown, Unknown),
};

__attribute__((noinline)) const Lifetime& LifetimeOf(const TfLiteTensor* tensor) {
  const bool is_known = tensor && static_cast<unsigned>(tensor->allocation_type) < kTfLiteNonCpu;
  return kLifetimes[is_known ? tensor->allocation_type : kTfLiteNonCpu];
}

}  // namespace

#define DEFINE_GETTER(Result, Name, field)                   \
  Result TfLiteTensorGet##Name(const TfLiteTensor* tensor) { \
    return static_cast<Result>(LifetimeOf(tensor).field);    \
  }
DEFINE_GETTER(TfLiteAllocationStrategy, AllocationStrategy, strategy)
DEFINE_GETTER(TfLiteRunStability, BufferAddressStability, address_stability)
DEFINE_GETTER(TfLiteRunStability, DataStability, data_stability)
DEFINE_GETTER(TfLiteRunStep, DataKnownStep, data_step)
DEFINE_GETTER(TfLiteRunStep, ShapeKnownStep, shape_step)

const TfLiteIntArray* TfLiteTensorGetDimsSignature(const TfLiteTensor* tensor) {
  if (!tensor) return nullptr;
  const TfLiteIntArray* signature = tensor->dims_signature;
  return signature && signature->size ? signature : tensor->dims;
}

void TfLiteQuantizationFree(TfLiteQuantization* quantization) {
  const shim::KeptRegister kept;
  if (quantization) litert_quantization_free(quantization);
}

void TfLiteSparsityFree(TfLiteSparsity* sparsity) {
  const shim::KeptRegister kept;
  litert_sparsity_free(sparsity);
}

void TfLiteTensorFree(TfLiteTensor* tensor) {
  const shim::KeptRegister kept;
  if (tensor) litert_tensor_free(tensor);
}

void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims,
                       TfLiteQuantizationParams params, char* buffer, size_t size,
                       TfLiteAllocationType allocation_type, const void* allocation,
                       bool is_variable, TfLiteTensor* tensor) {
  const shim::KeptRegister kept;
  if (tensor)
    litert_tensor_reset(type, name, dims, params, buffer, size, allocation_type, allocation,
                        is_variable, tensor);
}

TfLiteStatus TfLiteTensorCopy(const TfLiteTensor* from, TfLiteTensor* to) {
  const shim::KeptRegister kept;
  return litert_tensor_copy(from, to);
}

TfLiteTensor TfLiteTensorClone(TfLiteTensor tensor) {
  const shim::KeptRegister kept;
  return litert_tensor_clone(tensor);
}

TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t bytes, TfLiteTensor* tensor, bool keep_data) {
  const shim::KeptRegister kept;
  return tensor ? litert_tensor_resize(bytes, tensor, keep_data) : kTfLiteError;
}
