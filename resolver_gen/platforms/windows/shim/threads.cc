// Threads, locks, keys and clocks. A lock of Windows' is one word that starts as zero, so it fits
// in one of glibc's.
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "memory.h"
#include "pools.h"
#include "system.h"

namespace windows {
IMPORT(Handle, CreateThread, void*, size_t stack, uint32_t(SYSTEM_ABI*)(void*), void*,
       uint32_t flags, uint32_t*);
IMPORT(uint32_t, WaitForSingleObject, Handle, uint32_t milliseconds);
IMPORT(uint32_t, GetCurrentThreadId);
IMPORT(uint32_t, GetActiveProcessorCount, uint32_t group);
IMPORT(int, SwitchToThread);
IMPORT(void, AcquireSRWLockExclusive, pthread_mutex_t*);
IMPORT(void, ReleaseSRWLockExclusive, pthread_mutex_t*);
IMPORT(int, SleepConditionVariableSRW, pthread_cond_t*, pthread_mutex_t*, uint32_t, uint32_t);
IMPORT(void, WakeConditionVariable, pthread_cond_t*);
IMPORT(void, WakeAllConditionVariable, pthread_cond_t*);
IMPORT(int, WaitOnAddress, void*, const void* unwanted, size_t size, uint32_t milliseconds);
IMPORT(void, WakeByAddressAll, void*);
IMPORT(uint32_t, FlsAlloc, void(SYSTEM_ABI*)(void*));
IMPORT(int, FlsFree, uint32_t);
IMPORT(void*, FlsGetValue, uint32_t);
IMPORT(int, FlsSetValue, uint32_t, const void*);
IMPORT(int, QueryPerformanceCounter, int64_t*);
IMPORT(int, QueryPerformanceFrequency, int64_t*);
IMPORT(void, GetSystemTimeAsFileTime, int64_t*);
IMPORT(int, rand_s, void*);
}  // namespace windows

namespace {

using shim::kSecond;
constexpr size_t kStack = 8 << 20;

uint32_t Milliseconds(int64_t nanoseconds) {
  constexpr int64_t kMillisecond = kSecond / 1000;
  const int64_t rounded_up = nanoseconds > 0 ? (nanoseconds + kMillisecond - 1) / kMillisecond : 0;
  return rounded_up < windows::kForever ? rounded_up : windows::kForever;
}

int64_t Nanoseconds(const timespec* time) { return time->tv_sec * kSecond + time->tv_nsec; }

uint32_t Processors() {
  constexpr uint32_t kAllGroups = 0xFFFF;
  return windows::GetActiveProcessorCount(kAllGroups);
}

struct Start {
  void* (*run)(void*);
  void* argument;
};

SYSTEM_ABI uint32_t RunThread(void* given) {
  const Start start = *static_cast<Start*>(given);
  free(given);
  return start.run(start.argument), 0;
}

// Only the key for LiteRT's thread-local data has one.
void (*key_destructor)(void*);
SYSTEM_ABI void EndOfThread(void* value) {
  if (value) key_destructor(value);
}

long Futex(void* word, int operation, uint32_t unwanted, const timespec* limit) {
  if (operation == FUTEX_WAKE_PRIVATE) return windows::WakeByAddressAll(word), 0;
  if (operation != FUTEX_WAIT_PRIVATE) return errno = ENOSYS, -1;
  const uint32_t wait = limit ? Milliseconds(Nanoseconds(limit)) : windows::kForever;
  return windows::WaitOnAddress(word, &unwanted, sizeof unwanted, wait) ? 0 : -1;
}

long Affinity(size_t room, uint8_t* mask) {
  memset(mask, 0, room);
  for (size_t bit = 0, count = Processors(); bit < count && bit < 8 * room; ++bit) {
    mask[bit / 8] |= 1 << bit % 8;
  }
  return room;
}

}  // namespace

extern "C" {

// Every thread gets a stack of glibc's usual size, so attributes are ignored.
int pthread_attr_init(pthread_attr_t*) noexcept { return ENOTSUP; }
int pthread_attr_destroy(pthread_attr_t*) noexcept { return ENOTSUP; }
int pthread_attr_getstacksize(const pthread_attr_t*, size_t*) noexcept { return ENOTSUP; }
int pthread_attr_setstacksize(pthread_attr_t*, size_t) noexcept { return ENOTSUP; }

int pthread_create(pthread_t* thread, const pthread_attr_t*, void* (*run)(void*),
                   void* argument) noexcept {
  constexpr uint32_t kOnlyReserve = 0x10000;
  Start* start = shim::New<Start>();
  if (!start) return EAGAIN;
  *start = {run, argument};
  const auto handle =
      windows::CreateThread(nullptr, kStack, RunThread, start, kOnlyReserve, nullptr);
  if (!handle) return free(start), EAGAIN;
  return *thread = reinterpret_cast<pthread_t>(handle), 0;
}

int pthread_join(pthread_t thread, void** result) {
  const auto handle = reinterpret_cast<windows::Handle>(thread);
  if (result) *result = nullptr;
  return windows::WaitForSingleObject(handle, windows::kForever) || !windows::CloseHandle(handle);
}

pthread_t pthread_self() noexcept { return windows::GetCurrentThreadId(); }
int sched_yield() noexcept { return windows::SwitchToThread(), 0; }

int STAND_IN(pthread_mutex_init)(void** word) { return *word = nullptr, 0; }
int pthread_cond_destroy(pthread_cond_t*) noexcept { return 0; }

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return windows::AcquireSRWLockExclusive(mutex), 0;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  return windows::ReleaseSRWLockExclusive(mutex), 0;
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  return windows::WakeConditionVariable(condition), 0;
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  return windows::WakeAllConditionVariable(condition), 0;
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return windows::SleepConditionVariableSRW(condition, mutex, windows::kForever, 0), 0;
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* end) {
  const uint32_t wait = Milliseconds(Nanoseconds(end) - shim::Nanoseconds(CLOCK_REALTIME));
  return windows::SleepConditionVariableSRW(condition, mutex, wait, 0) ? 0 : ETIMEDOUT;
}

int STAND_IN(pthread_once)(int* state, void (*function)()) {
  enum { kNotBegun, kUnderWay, kDone };
  int seen = kNotBegun;
  if (__atomic_compare_exchange_n(state, &seen, kUnderWay, false, __ATOMIC_ACQUIRE,
                                  __ATOMIC_ACQUIRE)) {
    function();
    __atomic_store_n(state, kDone, __ATOMIC_RELEASE);
  }
  while (__atomic_load_n(state, __ATOMIC_ACQUIRE) != kDone) windows::Sleep(1);
  return 0;
}

int pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) noexcept {
  if (destructor) key_destructor = destructor;
  *key = windows::FlsAlloc(destructor ? EndOfThread : nullptr);
  return *key == windows::kForever ? EAGAIN : 0;
}

int pthread_key_delete(pthread_key_t key) noexcept { return !windows::FlsFree(key); }
void* pthread_getspecific(pthread_key_t key) noexcept { return windows::FlsGetValue(key); }

int pthread_setspecific(pthread_key_t key, const void* value) noexcept {
  return !windows::FlsSetValue(key, value);
}

// Nothing waits for one of these, and each is posted at most once before it is taken.
int sem_init(sem_t* flag, int, unsigned value) noexcept { return flag->__align = value, 0; }

int sem_post(sem_t* flag) noexcept {
  return __atomic_store_n(&flag->__align, 1, __ATOMIC_RELEASE), 0;
}

int sem_trywait(sem_t* flag) noexcept {
  return __atomic_exchange_n(&flag->__align, 0, __ATOMIC_ACQUIRE) ? 0 : -1;
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  constexpr int64_t kTicksBefore1970 = 116'444'736'000'000'000;
  int64_t ticks, per_second = 10'000'000;
  if (clock == CLOCK_REALTIME) {
    windows::GetSystemTimeAsFileTime(&ticks), ticks -= kTicksBefore1970;
  } else {
    windows::QueryPerformanceCounter(&ticks), windows::QueryPerformanceFrequency(&per_second);
  }
  return *time = {ticks / per_second, ticks % per_second * kSecond / per_second}, 0;
}

int nanosleep(const timespec* time, timespec*) {
  return windows::Sleep(Milliseconds(Nanoseconds(time))), 0;
}

long STAND_IN(sysconf)(int name) {
  if (name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN) return Processors();
  return name == _SC_PAGESIZE ? 4096 : (errno = EINVAL, -1);
}

// Its callers declare any number of arguments, which arrive in the same registers as these.
long ServeSyscall(long number, void* first, long second, long third, void* fourth) asm("syscall");
long ServeSyscall(long number, void* first, long second, long third, void* fourth) {
  if (number == SYS_futex) return Futex(first, second, third, static_cast<timespec*>(fourth));
  if (number == SYS_sched_getaffinity) return Affinity(second, reinterpret_cast<uint8_t*>(third));
  if (number == SYS_getrandom && second == 4 && !windows::rand_s(first)) return second;
  return errno = ENOSYS, -1;
}
}

ALSO_STAND_IN(pthread_cond_init, pthread_mutex_init);
extern "C" void STAND_IN(pthread_mutex_destroy)() __attribute__((alias("pthread_cond_destroy")));
STAND_IN_AS_IT_IS(pthread_cond_destroy);
STAND_IN_AS_IT_IS(pthread_cond_signal);
STAND_IN_AS_IT_IS(pthread_cond_broadcast);
STAND_IN_AS_IT_IS(pthread_join);
STAND_IN_AS_IT_IS(pthread_self);
STAND_IN_AS_IT_IS(sched_yield);
STAND_IN_AS_IT_IS(clock_gettime);

// A thread cannot be cancelled, and one that exits runs no code of ours.
void shim::AddHook(ThreadEndHook*, void (*)(void*), void*) {}
void shim::RemoveHooksFrom(ThreadEndHook*) {}
int shim::DeferCancellation() { return 0; }
void shim::RestoreCancellation(int) {}
