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

// Calls `visit` with the name of each custom op that is due to run, and counts all nodes that are.
template <typename Visit>
int WalkPlan(const TfLiteInterpreter& interpreter, int graph, Visit visit) {
  int length = 0;
  interpreter.guard.Run([&] {
    TfLiteContext *primary = interpreter.contexts[0], *context;
    TfLiteIntArray* plan;
    TF_LITE_ENSURE_STATUS(litert_context_acquire(primary, graph, &context));  // As a delegate.
    if (context->GetExecutionPlan(context, &plan) == kTfLiteOk) length = plan->size;
    for (int i = 0; i < length; ++i) {
      TfLiteNode* node;
      TfLiteRegistration* op;
      if (context->GetNodeAndRegistration(context, plan->data[i], &node, &op) != kTfLiteOk) break;
      if (op->builtin_code == kTfLiteBuiltinCustom && op->custom_name) visit(op->custom_name);
    }
    return litert_context_release(primary, graph);
  });
  return length;
}

const char* FindCustomOp(const TfLiteInterpreter& interpreter, bool (*matches)(const char*)) {
  const char* found = nullptr;
  for (size_t graph = 0; graph < interpreter.contexts.size(); ++graph) {
    WalkPlan(interpreter, graph, [&](const char* name) { found = matches(name) ? name : found; });
  }
  return found;
}

// Any other custom op may be a delegate's, which Java applies only at a second attempt.
bool WasCut(const char* name) {
  for (const shim::Op& op : build_table) {
    if (!strcmp(build_table.text(op.name), name)) return false;
  }
  for (const char* stock = build_stock_customs; *stock; stock += strlen(stock) + 1) {
    if (!strcmp(stock, name)) return true;
  }
  return false;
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
  const char* cut = self->native ? FindCustomOp(*self->native, WasCut) : nullptr;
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

NATIVE(Boolean, NativeInterpreterWrapper_hasUnresolvedFlexOp, Handle handle) {
  const Interpreter* self = env->Open<Interpreter>(handle);
  return self &&
         FindCustomOp(*self->native, [](const char* name) { return !strncmp(name, "Flex", 4); });
}

NATIVE(int, NativeInterpreterWrapper_getExecutionPlanLength, Handle handle) {
  const Interpreter* self = env->Open<Interpreter>(handle);
  return self ? WalkPlan(*self->native, 0, [](const char*) {}) : 0;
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
