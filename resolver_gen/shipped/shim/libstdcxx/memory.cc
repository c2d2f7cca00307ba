// operator new and operator delete.
#include <stdlib.h>

#include "guard.h"
#include "porting.h"

extern "C" {

extern const char STAND_IN(_ZSt7nothrow) = 0;

[[noreturn]] void STAND_IN(_ZSt17__throw_bad_allocv)() {
  shim::Escape("LiteRT ran out of memory.");
}

void* STAND_IN(_ZnwmRKSt9nothrow_t)(size_t size) { return malloc(size ? size : 1); }

void* STAND_IN(_Znwm)(size_t size) {
  if (void* memory = STAND_IN(_ZnwmRKSt9nothrow_t)(size)) return memory;
  STAND_IN(_ZSt17__throw_bad_allocv)();
}

void STAND_IN(_ZdlPv)(void* memory) { free(memory); }
}

ALSO_STAND_IN(_ZSt28__throw_bad_array_new_lengthv, _ZSt17__throw_bad_allocv);
ALSO_STAND_IN(_Znam, _Znwm);
ALSO_STAND_IN(_ZdaPv, _ZdlPv);
ALSO_STAND_IN(_ZdlPvm, _ZdlPv);
ALSO_STAND_IN(_ZdlPvRKSt9nothrow_t, _ZdlPv);
