// std::thread, std::condition_variable and the clocks.
#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "system.h"

extern "C" [[noreturn]] void SUPPLIED(_ZSt20__throw_system_errori)();

namespace {

constexpr size_t kSmallStack = 1 << 20, kUsualStack = 8 << 20;

// std::thread::_State, whose virtual functions these are.
struct Work {
  struct Functions {
    void (*destroy)(Work*);
    void (*destroy_and_free)(Work*);
    void (*run)(Work*);
  }* functions;
};

void* Run(void* argument) {
  Work* work = static_cast<Work*>(argument);
  work->functions->run(work);
  work->functions->destroy_and_free(work);
  return nullptr;
}

int64_t Nanoseconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

extern "C" {

// std::mutex does nothing unless this weak import exists, and on musl it does not.
int SUPPLIED(__pthread_key_create)(pthread_key_t* key, void (*destructor)(void*)) {
  return pthread_key_create(key, destructor);
}

extern const char SUPPLIED(__libc_single_threaded) = 0;

// Kernels are written for glibc's stacks, and musl's default is 128 KB.
int SUPPLIED(pthread_create)(pthread_t* thread, const pthread_attr_t* given, void* (*run)(void*),
                             void* argument) {
  pthread_attr_t own;
  if (given || pthread_attr_init(&own)) return pthread_create(thread, given, run, argument);
  size_t size = 0;
  pthread_attr_getstacksize(&own, &size);
  const bool enlarged = size < kSmallStack && !pthread_attr_setstacksize(&own, kUsualStack);
  const int error = pthread_create(thread, enlarged ? &own : nullptr, run, argument);
  pthread_attr_destroy(&own);
  return error;
}

void SUPPLIED(
    _ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE)(
    pthread_t* thread, Work** owner) {
  pthread_t started;
  if (SUPPLIED(pthread_create)(&started, nullptr, Run, *owner)) {
    SUPPLIED(_ZSt20__throw_system_errori)();
  }
  *thread = started;
  *owner = nullptr;
}

void SUPPLIED(_ZNSt6thread4joinEv)(pthread_t* thread) {
  if (!*thread || pthread_join(*thread, nullptr)) SUPPLIED(_ZSt20__throw_system_errori)();
  *thread = {};
}

void SUPPLIED(_ZNSt6thread6_StateD2Ev)() {}

void SUPPLIED(_ZNSt18condition_variableC1Ev)(pthread_cond_t* condition) { *condition = {}; }

void SUPPLIED(_ZNSt18condition_variableD1Ev)(pthread_cond_t* condition) {
  pthread_cond_destroy(condition);
}

void SUPPLIED(_ZNSt18condition_variable10notify_oneEv)(pthread_cond_t* condition) {
  pthread_cond_signal(condition);
}

void SUPPLIED(_ZNSt18condition_variable10notify_allEv)(pthread_cond_t* condition) {
  pthread_cond_broadcast(condition);
}

// A std::unique_lock starts with the address of its mutex.
void SUPPLIED(_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)(pthread_cond_t* condition,
                                                                         pthread_mutex_t** lock) {
  pthread_cond_wait(condition, *lock);
}

int64_t SUPPLIED(_ZNSt6chrono3_V212steady_clock3nowEv)() { return Nanoseconds(CLOCK_MONOTONIC); }
int64_t SUPPLIED(_ZNSt6chrono3_V212system_clock3nowEv)() { return Nanoseconds(CLOCK_REALTIME); }
}
