// The natives of TensorImpl.
#include "arrays.h"
#include "handles.h"

using namespace java;

namespace {

// The C API takes null, so after an exception each native runs on to no effect.
TfLiteTensor* Find(Env* env, Handle handle) {
  const Tensor* self = env->Open<Tensor>(handle);
  TfLiteTensor* tensor = self ? self->interpreter->Tensor(self->graph, self->index) : nullptr;
  if (tensor && tensor->dims) return tensor;
  env->Throw(kIllegalArgument, "Internal error: Invalid handle to TfLiteTensor.");
  return nullptr;
}

bool HasData(Env* env, const TfLiteTensor* tensor) {
  return TfLiteTensorData(tensor) ||
         env->Throw(kIllegalArgument, "Internal error: Tensor hasn't been allocated.");
}

// Writing makes room for strings.
TfLiteTensor* Writable(Env* env, Handle handle) {
  TfLiteTensor* tensor = Find(env, handle);
  if (tensor && tensor->allocation_type == kTfLiteMmapRo) {
    env->Throw(kIllegalArgument, "Internal error: The tensor is a constant of the model.");
    return nullptr;
  }
  return TfLiteTensorType(tensor) == kTfLiteString || HasData(env, tensor) ? tensor : nullptr;
}

Object NewInts(Env* env, const TfLiteIntArray& values) {
  const Object array = env->NewArray(kInt, values.size);
  if (array) env->SetArrayRegion(kInt, array, values.size, values.data);
  return array;
}

}  // namespace

// As in upstream, the last argument is not read.
NATIVE(Handle, TensorImpl_create, Handle handle, int index, int) {
  const Interpreter* interpreter = env->Open<Interpreter>(handle);
  Tensor* self = interpreter ? shim::New<Tensor>() : nullptr;
  if (self) *self = {interpreter->native, 0, index, false};
  return env->HandleOf(self);
}

NATIVE(void, TensorImpl_delete, Handle handle) {
  Tensor* self = reinterpret_cast<Tensor*>(handle);
  if (self && !self->is_of_a_runner) shim::Delete(self);
}

NATIVE(Object, TensorImpl_buffer, Handle handle) {
  const TfLiteTensor* tensor = Find(env, handle);
  return HasData(env, tensor) ? env->NewDirectByteBuffer(tensor->data.raw, tensor->bytes) : nullptr;
}

// Java has checked its capacity.
NATIVE(void, TensorImpl_writeDirectBuffer, Handle handle, Object buffer) {
  const TfLiteTensor* tensor = Writable(env, handle);
  if (!HasData(env, tensor)) return;
  if (const void* source = buffer ? env->GetDirectBufferAddress(buffer) : nullptr) {
    memmove(tensor->data.raw, source, tensor->bytes);
  } else {
    env->Throw(kIllegalArgument, "Input ByteBuffer is not a direct buffer");
  }
}

NATIVE(void, TensorImpl_readMultiDimensionalArray, Handle handle, Object array) {
  if (const TfLiteTensor* tensor = Find(env, handle)) ReadIntoArray(env, *tensor, array);
}

NATIVE(void, TensorImpl_writeMultiDimensionalArray, Handle handle, Object array) {
  if (TfLiteTensor* tensor = Writable(env, handle)) WriteArray(env, *tensor, array);
}

NATIVE(void, TensorImpl_writeScalar, Handle handle, Object value) {
  if (TfLiteTensor* tensor = Writable(env, handle)) WriteScalar(env, *tensor, value);
}

NATIVE(int, TensorImpl_dtype, Handle handle) { return TfLiteTensorType(Find(env, handle)); }

NATIVE(int, TensorImpl_numBytes, Handle handle) { return TfLiteTensorByteSize(Find(env, handle)); }

NATIVE(Object, TensorImpl_name, Handle handle) {
  const TfLiteTensor* tensor = Find(env, handle);
  return tensor ? env->NewStringUTF(tensor->name ? tensor->name : "") : nullptr;
}

NATIVE(Object, TensorImpl_shape, Handle handle) {
  const TfLiteTensor* tensor = Find(env, handle);
  return tensor ? NewInts(env, *tensor->dims) : nullptr;
}

NATIVE(Object, TensorImpl_shapeSignature, Handle handle) {
  const TfLiteTensor* tensor = Find(env, handle);
  if (!tensor) return nullptr;
  const TfLiteIntArray* signature = tensor->dims_signature;
  return NewInts(env, signature && signature->size ? *signature : *tensor->dims);
}

NATIVE(Boolean, TensorImpl_hasDelegateBufferHandle, Handle handle) {
  const TfLiteTensor* tensor = Find(env, handle);
  return tensor && tensor->delegate && tensor->buffer_handle != kTfLiteNullBufferHandle;
}

NATIVE(int, TensorImpl_index, Handle handle) {
  const Tensor* self = env->Open<Tensor>(handle);
  return self && !self->is_of_a_runner ? self->index : -1;
}

NATIVE(float, TensorImpl_quantizationScale, Handle handle) {
  return TfLiteTensorQuantizationParams(Find(env, handle)).scale;
}

NATIVE(int, TensorImpl_quantizationZeroPoint, Handle handle) {
  return TfLiteTensorQuantizationParams(Find(env, handle)).zero_point;
}
