#include "pools.h"

#include "guard.h"

namespace {

constexpr size_t kSmallStack = 1 << 20, kUsualStack = 8 << 20;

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

void CountMutexes(int change) {
  if (shim::GuardScope* scope = shim::CurrentScope()) scope->mutexes_held += change;
}

}  // namespace

int64_t shim::Nanoseconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

void shim::SystemRefused() { Escape("The system refused LiteRT a thread, a lock or a file."); }

extern "C" {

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
  shim::SystemRefused();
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

// ruy, Eigen and gemmlowp's threads wait here, and on Apple's systems XNNPACK's do too.
int STAND_IN(pthread_cond_wait)(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (shim::BeginWait()) {
    const int64_t end = shim::Nanoseconds(CLOCK_REALTIME) + shim::kShortWait;
    const timespec deadline = {end / shim::kSecond, end % shim::kSecond};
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
}
