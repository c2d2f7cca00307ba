// The natives of NativeSignatureRunnerWrapper, and those of TensorImpl that take a runner.
#include "handles.h"

using namespace java;

namespace {

constexpr Handle kNotFound = -1;

bool AddTensors(const TfLiteSignatureRunner& runner, const shim::Ends& ends,
                shim::List<Tensor>& tensors) {
  for (size_t i = 0; i < ends.size(); ++i) {
    if (!tensors.Add({runner.interpreter, runner.graph, ends.Tensor(ends.Name(i)), true})) {
      return false;
    }
  }
  return true;
}

const Tensor* Find(Env* env, Handle handle, Object string, bool is_input) {
  const Runner* self = env->Open<Runner>(handle);
  const Text name(env, string);
  if (!name) return nullptr;
  const int index = (is_input ? self->native->inputs : self->native->outputs).Tensor(name);
  for (const Tensor& tensor : is_input ? self->inputs : self->outputs) {
    if (tensor.index == index) return &tensor;
  }
  env->Throw(kIllegalArgument, "Input error: %s %s not found.", is_input ? "input" : "output",
             static_cast<const char*>(name));
  return nullptr;
}

// Among those of its subgraph.
int Position(const Tensor* tensor, shim::Field side) {
  if (!tensor) return -1;
  const shim::FlatVector indices = tensor->interpreter->indices(side, tensor->graph);
  for (uint32_t i = 0; i < indices.size(); ++i) {
    if (indices.Integer(i) == tensor->index) return i;
  }
  return -1;
}

Object Names(Env* env, const shim::Ends& ends) {
  const auto name = [](const void* ends, int i) {
    return static_cast<const shim::Ends*>(ends)->Name(i);
  };
  return env->NewStrings(ends.size(), name, &ends);
}

}  // namespace

NATIVE(Handle, NativeSignatureRunnerWrapper_nativeGetSignatureRunner, Handle handle, Object name) {
  Interpreter* interpreter = env->Open<Interpreter>(handle);
  const Text key(env, name);
  if (!key) return kNotFound;
  Runner* self = shim::New<Runner>();
  if (!env->HandleOf(self)) return kNotFound;
  const auto* native = self->native = TfLiteInterpreterGetSignatureRunner(interpreter->native, key);
  if (native) {
    if (AddTensors(*native, native->inputs, self->inputs) &&
        AddTensors(*native, native->outputs, self->outputs) && interpreter->runners.Add(self)) {
      return env->HandleOf(self);
    }
    env->HandleOf(nullptr);
  }
  shim::Delete(self);
  return kNotFound;
}

NATIVE(int, NativeSignatureRunnerWrapper_nativeGetSubgraphIndex, Handle handle) {
  const Runner* self = env->Open<Runner>(handle);
  return self ? self->native->graph : -1;
}

NATIVE(Object, NativeSignatureRunnerWrapper_nativeInputNames, Handle handle) {
  const Runner* self = env->Open<Runner>(handle);
  return self ? Names(env, self->native->inputs) : nullptr;
}

NATIVE(Object, NativeSignatureRunnerWrapper_nativeOutputNames, Handle handle) {
  const Runner* self = env->Open<Runner>(handle);
  return self ? Names(env, self->native->outputs) : nullptr;
}

NATIVE(int, NativeSignatureRunnerWrapper_nativeGetInputIndex, Handle handle, Object name) {
  return Position(Find(env, handle, name, /*is_input=*/true), shim::kSubGraphInputs);
}

NATIVE(int, NativeSignatureRunnerWrapper_nativeGetOutputIndex, Handle handle, Object name) {
  return Position(Find(env, handle, name, /*is_input=*/false), shim::kSubGraphOutputs);
}

NATIVE(Handle, TensorImpl_createSignatureInputTensor, Handle handle, Object name) {
  return reinterpret_cast<Handle>(Find(env, handle, name, /*is_input=*/true));
}

NATIVE(Handle, TensorImpl_createSignatureOutputTensor, Handle handle, Object name) {
  return reinterpret_cast<Handle>(Find(env, handle, name, /*is_input=*/false));
}

NATIVE(Boolean, NativeSignatureRunnerWrapper_nativeResizeInput, Handle handle, Handle messages,
       Object name, Object dims) {
  const Tensor* input = Find(env, handle, name, /*is_input=*/true);
  return input && Resize(env, env->Open<Runner>(handle)->native->interpreter, messages,
                         input->graph, input->index, dims, /*strict=*/false);
}

NATIVE(void, NativeSignatureRunnerWrapper_nativeAllocateTensors, Handle handle, Handle messages) {
  const Runner* self = env->Open<Runner>(handle);
  if (self) Allocate(env, self->native->interpreter, messages, self->native->graph);
}

NATIVE(void, NativeSignatureRunnerWrapper_nativeInvoke, Handle handle, Handle messages) {
  const Runner* self = env->Open<Runner>(handle);
  if (self) Invoke(env, self->native->interpreter, messages, self->native->graph, kIllegalState);
}
