// Threads, with Darwin's layouts. A mutex, a condition and a once each open with a signature, and
// as on Darwin, one that was never initialised is an error.
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <time.h>

#include "darwin.h"

enum {
  kMutexSignature = 0x32AAABA7,
  kConditionSignature = 0x3CB0B1BB,
  kOnceSignature = 0x30B1BCBA,
  kDefaultStack = 512 << 10,
  kCancelEnable = 1,
  kTimedOut = 60,
};

typedef struct Handler {
  void (*function)(void*);
  void* argument;
  struct Handler* next;
} Handler;

// Darwin's header fixes the first two fields.
typedef struct {
  long signature;
  Handler* handlers;
  pthread_t own;
  void* (*run)(void*);
  void *argument, *result;
  jmp_buf end;
  bool is_cancelled, defers_cancellation;
} Thread;

typedef struct {
  long signature;
  pthread_mutex_t own;
} Mutex;

typedef struct {
  long signature;
  int generation;
} Condition;

typedef struct {
  long signature;
  pthread_once_t own;
} Once;

typedef struct {
  long signature;
  size_t stack_size;
} Attributes;

_Static_assert(sizeof(Mutex) <= 64, "");

#define CHECKED(object, wanted) \
  ((object)->signature == (wanted) ? (object) : (DIE(#object " is not initialised"), (object)))

static __thread Thread *started, adopted;

ADAPTER(Thread*, pthread_self, void) { return started ?: &adopted; }

static void* begin(void* thread) {
  started = thread;
  if (!setjmp(started->end)) started->result = started->run(started->argument);
  return NULL;
}

ADAPTER(int, pthread_create, Thread** created, const Attributes* given, void* (*run)(void*),
        void* argument) {
  Thread* thread = *created = calloc(1, sizeof *thread);
  thread->run = run, thread->argument = argument;
  pthread_attr_t own;
  pthread_attr_init(&own);
  pthread_attr_setstacksize(&own, given ? given->stack_size : kDefaultStack);
  return pthread_create(&thread->own, &own, begin, thread);
}

ADAPTER(int, pthread_join, Thread* thread, void** result) {
  const int error = pthread_join(thread->own, NULL);
  if (result) *result = thread->result;
  free(thread);
  return error;
}

// Darwin runs the handlers, and unwinds no frame.
ADAPTER(void, pthread_exit, void* result) {
  for (const Handler* handler; (handler = started->handlers);) {
    started->handlers = handler->next;
    handler->function(handler->argument);
  }
  started->result = result;
  longjmp(started->end, 1);
}

ADAPTER(int, pthread_cancel, Thread* thread) { return thread->is_cancelled = true, 0; }

ADAPTER(void, pthread_testcancel, void) {
  const Thread* self = darwin_pthread_self();
  if (self->is_cancelled && !self->defers_cancellation) darwin_pthread_exit((void*)1);
}

ADAPTER(int, pthread_setcancelstate, int state, int* old) {
  Thread* self = darwin_pthread_self();
  *old = self->defers_cancellation ? 0 : kCancelEnable;
  self->defers_cancellation = state != kCancelEnable;
  return 0;
}

ADAPTER(int, pthread_attr_init, Attributes* self) { return self->stack_size = kDefaultStack, 0; }
ADAPTER(int, pthread_attr_destroy, Attributes*) { return 0; }
ADAPTER(int, pthread_attr_getstacksize, const Attributes* self, size_t* size) {
  return *size = self->stack_size, 0;
}
ADAPTER(int, pthread_attr_setstacksize, Attributes* self, size_t size) {
  return size % kPageSize ? EINVAL : (self->stack_size = size, 0);
}

ADAPTER(int, pthread_threadid_np, Thread*, uint64_t* id) { return *id = gettid(), 0; }
ADAPTER(int, pthread_mach_thread_np, Thread*) { return gettid(); }
ADAPTER(int, pthread_sigmask, void) { return 0; }

ADAPTER(int, pthread_key_create, unsigned long* key, void (*destructor)(void*)) {
  *key = 0;
  return pthread_key_create((pthread_key_t*)key, destructor);
}
SERVE(pthread_key_delete, pthread_key_delete);
SERVE(pthread_getspecific, pthread_getspecific);
SERVE(pthread_setspecific, pthread_setspecific);

ADAPTER(int, pthread_once, Once* once, void (*function)(void)) {
  return pthread_once(&CHECKED(once, kOnceSignature)->own, function);
}

ADAPTER(int, pthread_mutex_init, Mutex* mutex, const void* attributes) {
  if (attributes) DIE("a mutex has attributes");
  *mutex = (Mutex){kMutexSignature, PTHREAD_MUTEX_INITIALIZER};
  return 0;
}
ADAPTER(int, pthread_mutex_destroy, Mutex* mutex) { return mutex->signature = 0; }
ADAPTER(int, pthread_mutex_lock, Mutex* mutex) {
  return pthread_mutex_lock(&CHECKED(mutex, kMutexSignature)->own);
}
ADAPTER(int, pthread_mutex_unlock, Mutex* mutex) {
  return pthread_mutex_unlock(&CHECKED(mutex, kMutexSignature)->own);
}

// Only the unwinder has one of these.
static pthread_mutex_t for_every_rwlock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
ADAPTER(int, pthread_rwlock_wrlock, void*) { return pthread_mutex_lock(&for_every_rwlock); }
ADAPTER(int, pthread_rwlock_unlock, void*) { return pthread_mutex_unlock(&for_every_rwlock); }
SERVE(pthread_rwlock_rdlock, darwin_pthread_rwlock_wrlock);

ADAPTER(int, pthread_cond_init, Condition* condition, const void*) {
  *condition = (Condition){kConditionSignature, 0};
  return 0;
}
ADAPTER(int, pthread_cond_destroy, Condition* condition) { return condition->signature = 0; }

ADAPTER(int, pthread_cond_broadcast, Condition* condition) {
  int* generation = &CHECKED(condition, kConditionSignature)->generation;
  __atomic_add_fetch(generation, 1, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, generation, FUTEX_WAKE_PRIVATE, INT_MAX);
  return 0;
}
SERVE(pthread_cond_signal, darwin_pthread_cond_broadcast);

ADAPTER(int, pthread_cond_timedwait, Condition* condition, Mutex* mutex,
        const struct timespec* deadline) {
  int* generation = &CHECKED(condition, kConditionSignature)->generation;
  const int seen = __atomic_load_n(generation, __ATOMIC_SEQ_CST);
  darwin_pthread_mutex_unlock(mutex);
  const int operation = FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME;
  const long result =
      syscall(SYS_futex, generation, operation, seen, deadline, NULL, FUTEX_BITSET_MATCH_ANY);
  const bool timed_out = result && errno == ETIMEDOUT;
  darwin_pthread_mutex_lock(mutex);
  return timed_out ? kTimedOut : 0;
}

ADAPTER(int, pthread_cond_wait, Condition* condition, Mutex* mutex) {
  return darwin_pthread_cond_timedwait(condition, mutex, NULL);
}
