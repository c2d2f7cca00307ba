// A program's C++ runtime is private to it, so the library cannot catch what its callbacks throw.
#include "guard.h"

extern "C" {

// Android's unwinder asks this at the first frame of ours that has anything to clean up, before it
// has changed a thing. The guarded call ends there, so the functions below are never reached.
[[noreturn]] void __gxx_personality_v0() {
  shim::Escape("A C++ exception was thrown during a call into LiteRT.");
}

[[noreturn]] void shim_never_reached() { abort(); }

// Type information is made of pointers to such tables, and nothing reads it.
extern const uintptr_t shim_unread[3] = {};
}

#define NEVER_REACHED(name)                                                              \
  extern "C" void shim_##name() asm(#name) __attribute__((alias("shim_never_reached"))); \
  extern "C" void STAND_IN(name)() __attribute__((alias("shim_never_reached")))

#define UNREAD(name) \
  extern "C" const uintptr_t STAND_IN(name)[3] __attribute__((alias("shim_unread")))

STAND_IN_AS_IT_IS(__gxx_personality_v0);
NEVER_REACHED(_Unwind_Resume);
NEVER_REACHED(__cxa_begin_catch);
NEVER_REACHED(__cxa_end_catch);
NEVER_REACHED(__cxa_rethrow);
UNREAD(_ZTINSt6thread6_StateE);
UNREAD(_ZTVN10__cxxabiv116__enum_type_infoE);
UNREAD(_ZTVN10__cxxabiv117__class_type_infoE);
UNREAD(_ZTVN10__cxxabiv119__pointer_type_infoE);
UNREAD(_ZTVN10__cxxabiv120__function_type_infoE);
UNREAD(_ZTVN10__cxxabiv120__si_class_type_infoE);
UNREAD(_ZTVN10__cxxabiv121__vmi_class_type_infoE);
