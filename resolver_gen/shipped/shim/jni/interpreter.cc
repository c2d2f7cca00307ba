// The natives of NativeInterpreterWrapper that use an interpreter.
#include "handles.h"

using namespace java;

namespace {

// The C API takes null, so after an exception each native runs on to no effect.
TfLiteInterpreter* Native(Env* env, Handle handle) {
  const Interpreter* self = env->Open<Interpreter>(handle);
  return self ? self->native : nullptr;
}

const TfLiteInterpreter* AsInterpreter(const void* owner) {
  return static_cast<const TfLiteInterpreter*>(owner);
}

}  // namespace

NATIVE(Handle, NativeInterpreterWrapper_allocateTensors, Handle handle, Handle messages) {
  if (auto* self = Native(env, handle)) Allocate(env, self, messages, 0);
  return 0;
}

NATIVE(void, NativeInterpreterWrapper_run, Handle handle, Handle messages) {
  if (auto* self = Native(env, handle)) Invoke(env, self, messages, 0, kIllegalArgument);
}

NATIVE(Boolean, NativeInterpreterWrapper_resizeInput, Handle handle, Handle messages, int input,
       Object dims, Boolean strict) {
  TfLiteInterpreter* self = Native(env, handle);
  const int index = TfLiteInterpreterGetInputTensorIndex(self, input);
  if (index >= 0) return Resize(env, self, messages, 0, index, dims, strict);
  return env->Throw(kIllegalArgument,
                    "Input error: Can not resize %d-th input for a model having %d inputs.", input,
                    TfLiteInterpreterGetInputTensorCount(self));
}

NATIVE(void, NativeInterpreterWrapperExperimental_resetVariableTensors, Handle handle,
       Handle messages_handle) {
  TfLiteInterpreter* self = Native(env, handle);
  Messages* messages = env->Open<Messages>(messages_handle);
  if (!self || !messages || TfLiteInterpreterResetVariableTensors(self) == kTfLiteOk) return;
  messages->Throw(env, kIllegalArgument, "Internal error: Failed to reset variable tensors");
}

NATIVE(void, NativeInterpreterWrapper_allowFp16PrecisionForFp32, Handle handle, Boolean allow) {
  const TfLiteInterpreter* self = Native(env, handle);
  if (!self) return;
  for (TfLiteContext* context : self->contexts) context->allow_fp32_relax_to_fp16 = allow;
}

NATIVE(void, NativeInterpreterWrapper_allowBufferHandleOutput, Handle handle, Boolean allow) {
  TfLiteSetAllowBufferHandleOutput(Native(env, handle), allow);
}

NATIVE(int, NativeInterpreterWrapper_getInputCount, Handle handle) {
  return TfLiteInterpreterGetInputTensorCount(Native(env, handle));
}

NATIVE(int, NativeInterpreterWrapper_getOutputCount, Handle handle) {
  return TfLiteInterpreterGetOutputTensorCount(Native(env, handle));
}

NATIVE(int, NativeInterpreterWrapper_getInputTensorIndex, Handle handle, int input) {
  return TfLiteInterpreterGetInputTensorIndex(Native(env, handle), input);
}

NATIVE(int, NativeInterpreterWrapper_getOutputTensorIndex, Handle handle, int output) {
  return TfLiteInterpreterGetOutputTensorIndex(Native(env, handle), output);
}

NATIVE(Object, NativeInterpreterWrapper_getInputNames, Handle handle) {
  const TfLiteInterpreter* self = Native(env, handle);
  const auto name = [](const void* self, int input) {
    return TfLiteTensorName(TfLiteInterpreterGetInputTensor(AsInterpreter(self), input));
  };
  return self ? env->NewStrings(TfLiteInterpreterGetInputTensorCount(self), name, self) : nullptr;
}

NATIVE(Object, NativeInterpreterWrapper_getOutputNames, Handle handle) {
  const TfLiteInterpreter* self = Native(env, handle);
  const auto name = [](const void* self, int output) {
    return TfLiteTensorName(TfLiteInterpreterGetOutputTensor(AsInterpreter(self), output));
  };
  return self ? env->NewStrings(TfLiteInterpreterGetOutputTensorCount(self), name, self) : nullptr;
}

NATIVE(Object, NativeInterpreterWrapper_getSignatureKeys, Handle handle) {
  const TfLiteInterpreter* self = Native(env, handle);
  const auto key = [](const void* self, int signature) {
    return TfLiteInterpreterGetSignatureKey(AsInterpreter(self), signature);
  };
  return self ? env->NewStrings(TfLiteInterpreterGetSignatureCount(self), key, self) : nullptr;
}
