// std::thread, std::condition_variable and the clocks, and the futexes of XNNPACK's pool.
#include <linux/futex.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "guard.h"
#include "pools.h"
#include "porting.h"

namespace {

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

}  // namespace

extern "C" {

// std::mutex does nothing unless this weak import exists, and on musl it does not.
int STAND_IN(__pthread_key_create)(pthread_key_t* key, void (*destructor)(void*)) {
  return pthread_key_create(key, destructor);
}

extern const char STAND_IN(__libc_single_threaded) = 0;

// XNNPACK's threads and their caller wait here.
long STAND_IN(syscall)(long number, long word, long operation, long value, const timespec* limit,
                       long fifth, long sixth) {
  const bool waits =
      number == SYS_futex && static_cast<int>(operation) == FUTEX_WAIT_PRIVATE && !limit;
  const timespec short_wait = {0, shim::kShortWait};
  if (waits && shim::BeginWait()) limit = &short_wait;
  const long result = syscall(number, word, operation, value, limit, fifth, sixth);
  if (waits) shim::EndWait(nullptr);
  return result;
}

void STAND_IN(
    _ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE)(
    pthread_t* thread, Work** owner) {
  pthread_t started;
  if (STAND_IN(pthread_create)(&started, nullptr, Run, *owner)) {
    shim::SystemRefused();
  }
  *thread = started;
  *owner = nullptr;
}

void STAND_IN(_ZNSt6thread4joinEv)(pthread_t* thread) {
  if (!*thread || pthread_join(*thread, nullptr)) shim::SystemRefused();
  *thread = {};
}

void STAND_IN(_ZNSt6thread6_StateD2Ev)() {}

void STAND_IN(_ZNSt18condition_variableC1Ev)(pthread_cond_t* condition) { *condition = {}; }

void STAND_IN(_ZNSt18condition_variableD1Ev)(pthread_cond_t* condition) {
  pthread_cond_destroy(condition);
}

void STAND_IN(_ZNSt18condition_variable10notify_oneEv)(pthread_cond_t* condition) {
  pthread_cond_signal(condition);
}

void STAND_IN(_ZNSt18condition_variable10notify_allEv)(pthread_cond_t* condition) {
  pthread_cond_broadcast(condition);
}

// A std::unique_lock starts with the address of its mutex.
void STAND_IN(_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE)(pthread_cond_t* condition,
                                                                         pthread_mutex_t** lock) {
  STAND_IN(pthread_cond_wait)(condition, *lock);
}

int64_t STAND_IN(_ZNSt6chrono3_V212steady_clock3nowEv)() {
  return shim::Nanoseconds(CLOCK_MONOTONIC);
}
int64_t STAND_IN(_ZNSt6chrono3_V212system_clock3nowEv)() {
  return shim::Nanoseconds(CLOCK_REALTIME);
}
}
