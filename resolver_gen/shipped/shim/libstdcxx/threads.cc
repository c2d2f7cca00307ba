// std::thread, std::condition_variable and the clocks. LiteRT's pools also start, lock and wait
// through this file, which tells the guard.
#include <linux/futex.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "guard.h"
#include "porting.h"

extern "C" [[noreturn]] void STAND_IN(_ZSt20__throw_system_errori)();

namespace {

constexpr size_t kSmallStack = 1 << 20, kUsualStack = 8 << 20;
constexpr int64_t kSecond = 1'000'000'000;
// How soon a caller sees that a thread which it waits for has escaped. LiteRT waits in loops.
constexpr int64_t kShortWait = kSecond / 10;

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

struct PoolThread {
  shim::Guard* guard;
  void* (*run)(void*);
  void* argument;
};

void* Serve(void* given) {
  const PoolThread thread = *static_cast<PoolThread*>(given);
  free(given);
  return thread.guard->Serve(thread.run, thread.argument);
}

// Kernels are written for glibc's stacks, and musl's default is 128 KB.
int Start(pthread_t* thread, const pthread_attr_t* given, void* (*run)(void*), void* argument) {
  pthread_attr_t own;
  if (given || pthread_attr_init(&own)) return pthread_create(thread, given, run, argument);
  size_t size = 0;
  pthread_attr_getstacksize(&own, &size);
  const bool enlarged = size < kSmallStack && !pthread_attr_setstacksize(&own, kUsualStack);
  const int error = pthread_create(thread, enlarged ? &own : nullptr, run, argument);
  pthread_attr_destroy(&own);
  return error;
}

int64_t Nanoseconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

void CountMutexes(int change) {
  if (shim::GuardScope* scope = shim::CurrentScope()) scope->mutexes_held += change;
}

}  // namespace

extern "C" {

// std::mutex does nothing unless this weak import exists, and on musl it does not.
int STAND_IN(__pthread_key_create)(pthread_key_t* key, void (*destructor)(void*)) {
  return pthread_key_create(key, destructor);
}

extern const char STAND_IN(__libc_single_threaded) = 0;

// Some pools ignore a failure, and would then wait for ever for the thread.
int STAND_IN(pthread_create)(pthread_t* thread, const pthread_attr_t* given, void* (*run)(void*),
                             void* argument) {
  const shim::GuardScope* scope = shim::CurrentScope();
  if (!scope) return Start(thread, given, run, argument);
  if (PoolThread* tied = shim::New<PoolThread>()) {
    *tied = {scope->guard, run, argument};
    scope->guard->AddWorking(1);
    if (!Start(thread, given, Serve, tied)) return 0;
    scope->guard->AddWorking(-1);
    free(tied);
  }
  STAND_IN(_ZSt20__throw_system_errori)();
}

int STAND_IN(pthread_mutex_lock)(pthread_mutex_t* mutex) {
  const int error = pthread_mutex_lock(mutex);
  CountMutexes(1);
  return error;
}

int STAND_IN(pthread_mutex_unlock)(pthread_mutex_t* mutex) {
  CountMutexes(-1);
  return pthread_mutex_unlock(mutex);
}

// ruy, Eigen and gemmlowp's threads wait here.
int STAND_IN(pthread_cond_wait)(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (shim::BeginWait()) {
    const int64_t end = Nanoseconds(CLOCK_REALTIME) + kShortWait;
    const timespec deadline = {end / kSecond, end % kSecond};
    pthread_cond_timedwait(condition, mutex, &deadline);
  } else {
    pthread_cond_wait(condition, mutex);
  }
  shim::EndWait(mutex);
  return 0;
}

// gemmlowp's caller waits here.
int STAND_IN(nanosleep)(const timespec* time, timespec* rest) {
  shim::BeginWait();
  const int result = nanosleep(time, rest);
  shim::EndWait(nullptr);
  return result;
}

// XNNPACK's threads and their caller wait here.
long STAND_IN(syscall)(long number, long word, long operation, long value, const timespec* limit,
                       long fifth, long sixth) {
  const bool waits =
      number == SYS_futex && static_cast<int>(operation) == FUTEX_WAIT_PRIVATE && !limit;
  const timespec short_wait = {0, kShortWait};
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
    STAND_IN(_ZSt20__throw_system_errori)();
  }
  *thread = started;
  *owner = nullptr;
}

void STAND_IN(_ZNSt6thread4joinEv)(pthread_t* thread) {
  if (!*thread || pthread_join(*thread, nullptr)) STAND_IN(_ZSt20__throw_system_errori)();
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

int64_t STAND_IN(_ZNSt6chrono3_V212steady_clock3nowEv)() { return Nanoseconds(CLOCK_MONOTONIC); }
int64_t STAND_IN(_ZNSt6chrono3_V212system_clock3nowEv)() { return Nanoseconds(CLOCK_REALTIME); }
}
