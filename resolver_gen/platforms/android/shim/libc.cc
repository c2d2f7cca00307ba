// What bionic lacks at API 23, or has with other constants.
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "bionic.h"

extern "C" {

int* __errno_location() noexcept { return __errno(); }
long STAND_IN(sysconf)(int name) {
  constexpr int kPageSize = 39, kProcessorsConfigured = 96, kProcessorsOnline = 97;
  if (name == _SC_PAGESIZE) return sysconf(kPageSize);
  if (name == _SC_NPROCESSORS_CONF) return sysconf(kProcessorsConfigured);
  if (name == _SC_NPROCESSORS_ONLN) return sysconf(kProcessorsOnline);
  errno = EINVAL;
  return -1;
}

// LiteRT asks only for the "C" locale, and bionic reads numbers in no other.
void* STAND_IN(newlocale)() { return nullptr; }
void STAND_IN(freelocale)() {}
double STAND_IN(strtod_l)(const char* text, char** end) { return strtod(text, end); }
}

STAND_IN_AS_IT_IS(__errno_location);

namespace shim {

void AddHook(ThreadEndHook* hook, void (*function)(void*), void* argument) {
  __pthread_cleanup_push(hook, function, argument);
}

void RemoveHooksFrom(ThreadEndHook* hook) { __pthread_cleanup_pop(hook, false); }

// A thread cannot be cancelled.
int DeferCancellation() { return 0; }
void RestoreCancellation(int) {}

}  // namespace shim
