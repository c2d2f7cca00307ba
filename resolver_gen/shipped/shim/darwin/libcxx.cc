// The parts of libc++ that the guard must see. LiteRT takes the rest from the system.
#include "guard.h"
#include "pools.h"
#include "porting.h"

namespace {

void* Required(void* memory) {
  if (!memory) shim::Escape("LiteRT ran out of memory.");
  return memory;
}

}  // namespace

extern "C" {

// A program may replace `new` and `delete`, and libc++ frees what LiteRT allocates. So these still
// go through the real operators, in the forms that give null.
#pragma GCC visibility push(default)
extern const char _ZSt7nothrow;
void* _ZnwmRKSt9nothrow_t(size_t, const char*) noexcept;
void* _ZnamRKSt9nothrow_t(size_t, const char*) noexcept;
void* _ZnwmSt11align_val_tRKSt9nothrow_t(size_t, size_t alignment, const char*) noexcept;
#pragma GCC visibility pop

void* STAND_IN(_Znwm)(size_t size) { return Required(_ZnwmRKSt9nothrow_t(size, &_ZSt7nothrow)); }
void* STAND_IN(_Znam)(size_t size) { return Required(_ZnamRKSt9nothrow_t(size, &_ZSt7nothrow)); }

void* STAND_IN(_ZnwmSt11align_val_t)(size_t size, size_t alignment) {
  return Required(_ZnwmSt11align_val_tRKSt9nothrow_t(size, alignment, &_ZSt7nothrow));
}

// libc++'s headers throw from within LiteRT, which catches none of that but to throw it again.
[[noreturn]] void STAND_IN(__cxa_allocate_exception)() {
  shim::Escape(
      "A size, an index or a value in LiteRT is out of range. "
      "Check the model and its input shapes.");
}

[[noreturn]] void STAND_IN(__cxa_throw)() { STAND_IN(__cxa_allocate_exception)(); }
[[noreturn]] void STAND_IN(__cxa_pure_virtual)() { STAND_IN(__cxa_allocate_exception)(); }
[[noreturn]] void STAND_IN(_ZNSt3__120__throw_system_errorEiPKc)() { shim::SystemRefused(); }

// A std::mutex and a std::condition_variable are the system's, and a std::unique_lock starts with
// the address of its mutex.
void STAND_IN(_ZNSt3__15mutex4lockEv)(pthread_mutex_t* mutex) {
  if (STAND_IN(pthread_mutex_lock)(mutex)) shim::SystemRefused();
}

void STAND_IN(_ZNSt3__15mutex6unlockEv)(pthread_mutex_t* mutex) {
  STAND_IN(pthread_mutex_unlock)(mutex);
}

void STAND_IN(_ZNSt3__118condition_variable4waitERNS_11unique_lockINS_5mutexEEE)(
    pthread_cond_t* condition, pthread_mutex_t** lock) {
  STAND_IN(pthread_cond_wait)(condition, *lock);
}
}
