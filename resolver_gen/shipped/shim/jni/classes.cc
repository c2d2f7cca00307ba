#include "classes.h"

#include <string.h>

#include "api/table.h"

// For each class: its name, each native's name and descriptor, and an empty name. Each ends in NUL.
extern "C" __attribute__((visibility("default"))) const char build_natives[];

namespace java {
namespace {

constexpr char kMethod[] = "java/lang/reflect/Method";
constexpr int kNativeModifier = 0x100;

Classes loaded;

const char* After(const char* text) { return text + strlen(text) + 1; }

// Gives the descriptor under which a native is served, if any.
const char* Served(Env* env, Object type, Object method, const char* name, const char* natives) {
  for (; *natives; natives = After(After(natives))) {
    if (strcmp(natives, name)) continue;
    const Method known = env->GetStaticMethodID(type, name, After(natives));
    env->ExceptionClear();
    if (known && known == env->FromReflectedMethod(method)) return After(natives);
  }
  return nullptr;
}

// A shrinker removes what an app does not use, so only what is there is judged.
bool Judge(Env* env, const char* class_name, Classes& classes) {
  const Local type(env, env->FindClass(class_name));
  env->ExceptionClear();
  Object found = nullptr;
  if (!type) return true;
  if (!env->CallMethod(type, "java/lang/Class", "getDeclaredMethods",
                       "()[Ljava/lang/reflect/Method;", &found)) {
    return false;
  }
  const Local methods(env, found);
  for (int i = env->GetArrayLength(methods); i--;) {
    const Local method(env, env->GetObjectArrayElement(methods, i));
    int modifiers;
    if (!env->CallMethod(method, kMethod, "getModifiers", "()I", &modifiers)) return false;
    if (!(modifiers & kNativeModifier)) continue;
    if (!env->CallMethod(method, kMethod, "getName", "()Ljava/lang/String;", &found)) return false;
    const Local string(env, found);
    const Text name(env, string);
    const char* descriptor = name ? Served(env, type, method, name, After(class_name)) : nullptr;
    if (!descriptor) {
      return env->Throw(kUnsupported,
                        "This slim library of LiteRT %s does not know these classes: it does not "
                        "serve %s.%s as they declare it. Use those of TFLite 2.14 or later, or of "
                        "LiteRT, or regenerate it with a newer resolver-gen.",
                        build_table.text(build_table.version), class_name, name ? name : "");
    }
    if (strstr(descriptor, "IZZLjava/util/List;")) classes = Classes::kTwoBooleans;
  }
  return true;
}

Classes JudgeAll(Env* env) {
  Classes classes = Classes::kOneBoolean;
  for (const char* next = build_natives; *next; ++next) {
    if (!Judge(env, next, classes)) {
      classes = Classes::kUnknown;
      break;
    }
    while (*next) next = After(next);
  }
  __atomic_store(&loaded, &classes, __ATOMIC_RELAXED);
  return classes;
}

}  // namespace

Classes LoadedClasses(Env* env) {
  Classes classes;
  __atomic_load(&loaded, &classes, __ATOMIC_RELAXED);
  return classes == Classes::kUnknown ? JudgeAll(env) : classes;
}

}  // namespace java

// The classes call this once they have loaded the library. JNI_OnLoad would be too soon: it holds a
// lock, which a thread that is initialising one of them may be waiting for.
NATIVE(java::Object, TensorFlowLite_nativeDoNothing) {
  java::JudgeAll(env);
  return nullptr;
}
