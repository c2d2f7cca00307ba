#include "statics.h"

#include <stdint.h>
#include <time.h>

#include "guard.h"
#include "porting.h"

namespace shim {

// The ABI gives it eight bytes, and compiled code reads only the first.
struct StaticLock {
  bool done;
  bool held;
  // An escape runs no landing pads, so a guarded call chains the locks that it must give back.
  int32_t distance_to_outer;
};

void Unlock(StaticLock* lock) {
  if (StaticLock** innermost = InitialisingStatic()) {
    *innermost = lock->distance_to_outer ? lock + lock->distance_to_outer : nullptr;
  }
  __atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

extern "C" int STAND_IN(__cxa_guard_acquire)(StaticLock* lock) {
  while (__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE)) {
    const timespec moment = {0, 50'000};  // Yielding would starve a holder of lower priority.
    nanosleep(&moment, nullptr);
  }
  if (StaticLock** innermost = InitialisingStatic()) {
    lock->distance_to_outer = *innermost ? *innermost - lock : 0;
    *innermost = lock;
  }
  if (!lock->done) return 1;
  Unlock(lock);
  return 0;
}

extern "C" void STAND_IN(__cxa_guard_release)(StaticLock* lock) {
  __atomic_store_n(&lock->done, true, __ATOMIC_RELEASE);
  Unlock(lock);
}

extern "C" void STAND_IN(__cxa_guard_abort)(StaticLock* lock) { Unlock(lock); }

}  // namespace shim
