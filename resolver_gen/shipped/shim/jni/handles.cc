#include "handles.h"

#include <stdio.h>

namespace java {
namespace {

// An earlier call's messages are not about this one.
Messages* Fresh(Env* env, Handle handle) {
  Messages* messages = env->Open<Messages>(handle);
  if (messages) messages->text[0] = '\0';
  return messages;
}

}  // namespace

void Messages::Append(void* messages, const char* format, va_list arguments) {
  char* const text = static_cast<Messages*>(messages)->text;
  size_t length = strnlen(text, sizeof Messages::text - 2);
  if (length) text[length++] = '\n';
  vsnprintf(text + length, sizeof Messages::text - length, format, arguments);
}

int Messages::Throw(Env* env, Exception usual, const char* failure) {
  return env->Throw(strstr(text, "Regenerate ") ? kIllegalArgument : usual, "%s: %s", failure,
                    text);
}

Interpreter::~Interpreter() {
  for (Runner* runner : runners) shim::Delete(runner);
  TfLiteInterpreterDelete(native);
}

bool Resize(Env* env, TfLiteInterpreter* interpreter, Handle handle, int graph, int index,
            Object dims, bool strict) {
  Messages* messages = Fresh(env, handle);
  const TfLiteTensor* tensor = interpreter->Tensor(graph, index);
  if (!messages || !tensor) return env->Throw(kIllegalArgument, "Input error: no such input.");
  if (!dims) return env->Throw(kNullPointer, "The shape is null.");
  const int rank = env->GetArrayLength(dims);
  int* shape = static_cast<int*>(calloc(rank + 1u, sizeof(int)));
  if (!env->HandleOf(shape)) return false;
  env->GetArrayRegion(kInt, dims, rank, shape);
  bool changed =
      TfLiteTensorNumDims(tensor) != rank || memcmp(tensor->dims->data, shape, rank * sizeof(int));
  if (changed && interpreter->Resize(graph, index, shape, rank, strict) != kTfLiteOk) {
    changed = messages->Throw(env, kIllegalArgument, "Internal error: Failed to resize an input");
  }
  free(shape);
  return changed;
}

void Allocate(Env* env, TfLiteInterpreter* interpreter, Handle handle, int graph) {
  Messages* messages = Fresh(env, handle);
  if (!messages || interpreter->Allocate(graph) == kTfLiteOk) return;
  messages->Throw(env, kIllegalState,
                  "Internal error: Unexpected failure when preparing tensor allocations");
}

void Invoke(Env* env, TfLiteInterpreter* interpreter, Handle handle, int graph, Exception usual) {
  Messages* messages = Fresh(env, handle);
  if (!messages || interpreter->Invoke(graph) == kTfLiteOk) return;
  messages->Throw(env, usual, "Internal error: Failed to run on the given Interpreter");
}

}  // namespace java
