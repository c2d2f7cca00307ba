// The natives of NativeInterpreterWrapper that make and delete things, and those of the small
// classes. Apps match upstream's messages, so each opens with upstream's words.
#include <stdio.h>

#include "api/options.h"
#include "api/table.h"
#include "classes.h"
#include "handles.h"
#include "tensorflow/lite/delegates/nnapi/nnapi_delegate_c_api.h"

// The custom ops that LiteRT has, each ending in NUL, and then an empty name.
extern "C" __attribute__((visibility("default"))) const char build_stock_customs[];

using namespace java;

namespace {

constexpr char kList[] = "java/util/List";

// Any other custom op may be a delegate's, which Java applies only at a second attempt.
bool WasCut(const TfLiteNode&, const TfLiteRegistration& kernel) {
  const char* name = kernel.custom_name;
  if (kernel.builtin_code != kTfLiteBuiltinCustom || !name) return false;
  for (const shim::Op& op : build_table) {
    if (!strcmp(build_table.text(op.name), name)) return false;
  }
  for (const char* stock = build_stock_customs; *stock; stock += strlen(stock) + 1) {
    if (!strcmp(stock, name)) return true;
  }
  return false;
}

const char* FindCutOp(const TfLiteInterpreter& interpreter) {
  const TfLiteRegistration* found = nullptr;
  interpreter.guard.Run([&] {
    for (size_t graph = 0; !found && graph < interpreter.contexts.size(); ++graph) {
      found = interpreter.FindNode(graph, WasCut);
    }
    return kTfLiteOk;
  });
  return found ? found->custom_name : nullptr;
}

bool ApplyDelegates(Env* env, TfLiteInterpreter* interpreter, Messages* messages, Object list) {
  int count;
  if (!env->CallMethod(list, kList, "size", "()I", &count)) return false;
  for (int i = 0; i < count; ++i) {
    Object boxed;
    Handle handle;
    if (!env->CallMethod(list, kList, "get", "(I)Ljava/lang/Object;", &boxed, i) ||
        !env->CallMethod(Local(env, boxed), "java/lang/Long", "longValue", "()J", &handle)) {
      return false;
    }
    TfLiteDelegate* delegate = env->Open<TfLiteDelegate>(handle);
    if (!delegate) return false;
    const TfLiteStatus status = TfLiteInterpreterModifyGraphWithDelegate(interpreter, delegate);
    if (status == kTfLiteOk) continue;
    return messages->Throw(env, kIllegalArgument,
                           status == kTfLiteApplicationError
                               ? "Internal error: Error applying delegate"
                               : "Internal error: Failed to apply delegate");
  }
  return true;
}

}  // namespace

NATIVE(Handle, NativeInterpreterWrapper_createErrorReporter, int) {
  return LoadedClasses(env) == Classes::kUnknown ? 0 : env->HandleOf(shim::New<Messages>());
}

NATIVE(Handle, NativeInterpreterWrapper_createModel, Object file, Handle handle) {
  Messages* messages = env->Open<Messages>(handle);
  const Text path(env, file);
  if (!path) return 0;
  const shim::Reporter reporter(Messages::Append, messages);
  if (auto* model = shim::OpenModel(path, reporter, /*most_bytes_copied=*/0)) {
    return env->HandleOf(model);
  }
  return env->Throw(kIllegalArgument,
                    "Contents of %s does not encode a valid TensorFlow Lite model: %s",
                    static_cast<const char*>(path), messages->text);
}

NATIVE(Handle, NativeInterpreterWrapper_createModelWithBuffer, Object buffer, Handle handle) {
  Messages* messages = env->Open<Messages>(handle);
  if (!messages) return 0;
  const void* bytes = buffer ? env->GetDirectBufferAddress(buffer) : nullptr;
  const size_t size = bytes ? env->GetDirectBufferCapacity(buffer) : 0;
  if (auto* model = TfLiteModelCreateWithErrorReporter(bytes, size, Messages::Append, messages)) {
    return env->HandleOf(model);
  }
  return messages->Throw(env, kIllegalArgument,
                         "ByteBuffer is not a valid TensorFlow Lite model flatbuffer");
}

// With one boolean, the list of delegates is `fifth`, and `sixth` is not there.
NATIVE(Handle, NativeInterpreterWrapper_createInterpreter, Handle model_handle, Handle handle,
       int threads, Boolean xnnpack, uintptr_t fifth, uintptr_t sixth) {
  const Classes classes = LoadedClasses(env);
  if (classes == Classes::kUnknown) return 0;
  const TfLiteModel* model = env->Open<TfLiteModel>(model_handle);
  Messages* messages = env->Open<Messages>(handle);
  Interpreter* self = model && messages ? shim::New<Interpreter>() : nullptr;
  if (!env->HandleOf(self)) return 0;
  messages->text[0] = '\0';
  const bool has_two = classes == Classes::kTwoBooleans;
  TfLiteInterpreterOptions options;
  options.threads = threads;
  options.reporter = shim::Reporter(Messages::Append, messages);
  options.default_delegate = xnnpack;
  options.delegates_follow = true;
  options.native.compress_quantization_zero_points = has_two && static_cast<Boolean>(fifth);
  self->native = TfLiteInterpreterCreate(model, &options);
  const char* cut = self->native ? FindCutOp(*self->native) : nullptr;
  if (cut) options.reporter.Fail("Didn't find op '%s'." REGENERATE, cut);
  if (!self->native || cut) {
    messages->Throw(env, kIllegalArgument, "Internal error: Cannot create interpreter");
  } else if (ApplyDelegates(env, self->native, messages, Object(has_two ? sixth : fifth))) {
    return env->HandleOf(self);
  }
  shim::Delete(self);
  return 0;
}

NATIVE(void, NativeInterpreterWrapper_delete, Handle messages, Handle model, Handle interpreter) {
  shim::Delete(reinterpret_cast<Interpreter*>(interpreter));
  TfLiteModelDelete(reinterpret_cast<TfLiteModel*>(model));
  shim::Delete(reinterpret_cast<Messages*>(messages));
}

// On a yes, the classes would load the official Flex delegate, which may crash on this library.
NATIVE(Boolean, NativeInterpreterWrapper_hasUnresolvedFlexOp, Handle) { return false; }

NATIVE(int, NativeInterpreterWrapper_getExecutionPlanLength, Handle handle) {
  const Interpreter* self = env->Open<Interpreter>(handle);
  const TfLiteIntArray* plan = nullptr;
  if (self) self->native->guard.Run([&] { return plan = self->native->Plan(0), kTfLiteOk; });
  return plan ? plan->size : 0;
}

// Unlike the C API's, this flag stays set until Java clears it.
NATIVE(Handle, NativeInterpreterWrapper_createCancellationFlag, Handle handle) {
  const Interpreter* self = env->Open<Interpreter>(handle);
  if (!self || !litert_subgraph_set_cancellation) {
    return env->Throw(kUnsupported, "This LiteRT release cannot cancel. Build from a newer one.");
  }
  bool* flag = shim::New<bool>();
  if (flag) self->native->guard.Run([&] { return self->native->CancelBy(flag); });
  return env->HandleOf(flag);
}

NATIVE(void, NativeInterpreterWrapper_setCancelled, Handle, Handle flag, Boolean value) {
  if (flag) __atomic_store_n(reinterpret_cast<bool*>(flag), value, __ATOMIC_RELAXED);
}

NATIVE(Handle, NativeInterpreterWrapper_deleteCancellationFlag, Handle flag) {
  shim::Delete(reinterpret_cast<bool*>(flag));
  return 0;
}

NATIVE(Object, InterpreterFactoryImpl_nativeRuntimeVersion) {
  return env->NewStringUTF(TfLiteVersion());
}

NATIVE(Object, InterpreterFactoryImpl_nativeSchemaVersion) {
  char text[12];
  snprintf(text, sizeof text, "%d", TfLiteSchemaVersion());
  return env->NewStringUTF(text);
}

// Without NNAPI, none of its arguments matters.
NATIVE(Handle, NnApiDelegateImpl_createDelegate) {
  return env->HandleOf(TfLiteNnapiDelegateCreate(nullptr));
}

NATIVE(void, NnApiDelegateImpl_deleteDelegate, Handle delegate) {
  TfLiteNnapiDelegateDelete(reinterpret_cast<TfLiteDelegate*>(delegate));
}

NATIVE(int, NnApiDelegateImpl_getNnapiErrno, Handle) { return 0; }
