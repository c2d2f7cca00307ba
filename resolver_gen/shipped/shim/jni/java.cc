#include "java.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

namespace java {
namespace {

// Android's checks end the app at half a character.
void DropLastCharacter(char* text) {
  char* end = text + strlen(text) - 1;
  while (end > text && (*end & 0xc0) == 0x80) --end;
  *end = '\0';
}

}  // namespace

bool Env::CallMethod(Object object, const char* type, const char* name, const char* descriptor,
                     void* result, int argument) {
  if (!IsA(object, type)) return Throw(kIllegalArgument, "Internal error: it is no %s.", type);
  const Local owner(this, FindClass(type));
  const Method method = owner ? Call<Method>(33, Object(owner), name, descriptor) : nullptr;
  if (!method) return false;
  const int64_t arguments[] = {argument};
  constexpr int kCallObject = 36, kCallBoolean = 39, kForms = 3;
  static constexpr char kCodes[] = "ZBCSIJF";
  const char* code = strchr(kCodes, strchr(descriptor, ')')[1]);
  const int place = code ? kCallBoolean + kForms * (code - kCodes) : kCallObject;
  if (code == kCodes + kFloat) {
    *static_cast<float*>(result) = Call<float>(place, object, method, arguments);
  } else {  // All others come back in the same register.
    const int64_t value = Call<int64_t>(place, object, method, arguments);
    memcpy(result, &value, code ? "\1\1\2\2\4\10"[code - kCodes] : sizeof(Object));
  }
  return !ExceptionCheck();
}

bool Env::IsA(Object object, const char* type) {
  const Local found(this, object ? FindClass(type) : nullptr);
  return found && IsInstanceOf(object, found);
}

int Env::Throw(Exception exception, const char* format, ...) {
  if (ExceptionCheck()) return 0;
  static constexpr char kNames[][30] = {"IllegalArgumentException", "IllegalStateException",
                                        "NullPointerException", "UnsupportedOperationException",
                                        "OutOfMemoryError"};
  char text[1024];
  snprintf(text, sizeof text, "java/lang/%s", kNames[exception]);
  const Local type(this, FindClass(text));
  va_list arguments;
  va_start(arguments, format);
  if (vsnprintf(text, sizeof text, format, arguments) >= int{sizeof text}) DropLastCharacter(text);
  va_end(arguments);
  if (type) Call<int>(14, Object(type), text);
  return 0;
}

Handle Env::HandleOf(const void* made) {
  return made ? reinterpret_cast<Handle>(made) : Throw(kOutOfMemory, "Memory has run out.");
}

void* Env::Pointer(Handle handle) {
  if (handle && handle != -1) return reinterpret_cast<void*>(handle);
  Throw(kIllegalArgument, "Internal error: Found invalid handle");
  return nullptr;
}

Object Env::NewStrings(int count, const char* (*text)(const void*, int), const void* owner) {
  const Local type(this, FindClass("java/lang/String"));
  const Object array = type ? NewObjectArray(count, type) : nullptr;
  for (int i = 0; array && i < count; ++i) {
    const char* chars = text(owner, i);
    const Local item(this, NewStringUTF(chars ? chars : ""));
    if (!item) return nullptr;
    SetObjectArrayElement(array, i, item);
  }
  return array;
}

Local::~Local() {
  if (object_) env_->DeleteLocalRef(object_);
}

Text::Text(Env* env, Object string) : env_(env), string_(string) {
  if (!string) env->Throw(kNullPointer, "A name, a path or a string is null.");
  if (!env->ExceptionCheck()) chars_ = env->GetStringUTFChars(string);
}

Text::~Text() {
  if (chars_) env_->ReleaseStringUTFChars(string_, chars_);
}

}  // namespace java
