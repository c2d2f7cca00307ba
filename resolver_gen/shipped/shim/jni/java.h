// The few functions of JNI that the natives call, each by its place in the specification's table.
#pragma once

#include <stdint.h>

#include "crossing.h"

namespace java {

using Object = struct Opaque*;
using Method = struct OpaqueMethod*;
using Handle = int64_t;
using Boolean = uint8_t;

// Each family of functions has one for every primitive type, in this order.
enum Primitive { kBoolean, kByte, kChar, kShort, kInt, kLong, kFloat };

enum Exception { kIllegalArgument, kIllegalState, kNullPointer, kUnsupported, kOutOfMemory };

class Env {
 public:
  Object FindClass(const char* name) { return Call<Object>(6, name); }
  Method FromReflectedMethod(Object method) { return Call<Method>(7, method); }
  void ExceptionClear() { Call<void>(17); }
  void DeleteLocalRef(Object object) { Call<void>(23, object); }
  bool IsInstanceOf(Object object, Object type) { return Call<Boolean>(32, object, type); }
  Method GetStaticMethodID(Object type, const char* name, const char* descriptor) {
    return Call<Method>(113, type, name, descriptor);
  }
  Object NewStringUTF(const char* text) { return Call<Object>(167, text); }
  const char* GetStringUTFChars(Object text) { return Call<const char*>(169, text, nullptr); }
  void ReleaseStringUTFChars(Object text, const char* chars) { Call<void>(170, text, chars); }
  int GetArrayLength(Object array) { return Call<int>(171, array); }
  Object NewObjectArray(int size, Object type) { return Call<Object>(172, size, type, nullptr); }
  Object GetObjectArrayElement(Object array, int at) { return Call<Object>(173, array, at); }
  void SetObjectArrayElement(Object array, int at, Object item) {
    Call<void>(174, array, at, item);
  }
  Object NewArray(Primitive kind, int size) { return Call<Object>(175 + kind, size); }
  void GetArrayRegion(Primitive kind, Object array, int size, void* to) {
    Call<void>(199 + kind, array, 0, size, to);
  }
  void SetArrayRegion(Primitive kind, Object array, int size, const void* from) {
    Call<void>(207 + kind, array, 0, size, from);
  }
  bool ExceptionCheck() { return Call<Boolean>(228); }
  Object NewDirectByteBuffer(void* data, int64_t size) { return Call<Object>(229, data, size); }
  void* GetDirectBufferAddress(Object buffer) { return Call<void*>(230, buffer); }
  int64_t GetDirectBufferCapacity(Object buffer) { return Call<int64_t>(231, buffer); }

  // Calls a method of `type` that takes an int or nothing. It gives false at an exception. The
  // result has the type that the descriptor ends in.
  bool CallMethod(Object, const char* type, const char* name, const char* descriptor, void* result,
                  int argument = 0);

  // Null is an instance of nothing.
  bool IsA(Object, const char* type);

  // The first exception of a call stands. It gives 0, for the caller to return.
  __attribute__((format(printf, 3, 4))) int Throw(Exception, const char* format, ...);

  // Gives an object that the shim allocated as a handle, or throws if there is none.
  Handle HandleOf(const void* made);

  // Gives null, and throws, if Java holds no object there.
  template <typename T>
  T* Open(Handle handle) {
    return static_cast<T*>(Pointer(handle));
  }

  // `text` gives each item, or null for an empty one.
  Object NewStrings(int count, const char* (*text)(const void* owner, int), const void* owner);

 private:
  template <typename Result, typename... Arguments>
  Result Call(int place, Arguments... arguments) {
    using Function = Result(SYSTEM_ABI*)(Env*, Arguments...);
    return reinterpret_cast<Function>(functions_[place])(this, arguments...);
  }

  void* Pointer(Handle);

  void* const* functions_;
};

// A local reference that ends with its scope, since Android has room for only 512.
class Local {
 public:
  Local(Env* env, Object object) : env_(env), object_(object) {}
  Local(const Local&) = delete;
  ~Local();
  operator Object() const { return object_; }

 private:
  Env* const env_;
  const Object object_;
};

// A string's modified UTF-8. It is null after an exception.
class Text {
 public:
  Text(Env*, Object string);
  Text(const Text&) = delete;
  ~Text();
  operator const char*() const { return chars_; }

 private:
  Env* const env_;
  const Object string_;
  const char* chars_ = nullptr;
};

}  // namespace java

// shim/java.toml lists each, and the link exports it under the name that JNI gives it.
#define NATIVE(Result, name, ...) \
  extern "C" Result java_##name([[maybe_unused]] java::Env* env, java::Object, ##__VA_ARGS__)
