// operator new and operator delete.
#include <stdlib.h>

#include "guard.h"
#include "porting.h"

extern "C" {

extern const char SUPPLIED(_ZSt7nothrow) = 0;

[[noreturn]] void SUPPLIED(_ZSt17__throw_bad_allocv)() {
  shim::Escape("LiteRT ran out of memory.");
}

void* SUPPLIED(_ZnwmRKSt9nothrow_t)(size_t size) { return malloc(size ? size : 1); }

void* SUPPLIED(_Znwm)(size_t size) {
  if (void* memory = SUPPLIED(_ZnwmRKSt9nothrow_t)(size)) return memory;
  SUPPLIED(_ZSt17__throw_bad_allocv)();
}

void SUPPLIED(_ZdlPv)(void* memory) { free(memory); }
}

ALSO_SUPPLIED(_ZSt28__throw_bad_array_new_lengthv, _ZSt17__throw_bad_allocv);
ALSO_SUPPLIED(_Znam, _Znwm);
ALSO_SUPPLIED(_ZdaPv, _ZdlPv);
ALSO_SUPPLIED(_ZdlPvm, _ZdlPv);
ALSO_SUPPLIED(_ZdlPvRKSt9nothrow_t, _ZdlPv);
