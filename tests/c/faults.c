// faults MODEL WHERE WHAT [own-delegate]: makes one interpreter, the victim, fail at a chosen
// place. It prints what the victim was told, and checks what became of it and of its neighbours.
//
// MODEL has work for a pool, and then the custom op "Hook". The library also exports the functions
// that its cuts and assertions lead to. This program stands between it and the C library, so that
// it can call those on any thread, in the middle of LiteRT's work.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#if defined(__aarch64__) && !defined(__APPLE__)
#pragma GCC target("no-outline-atomics")  // Their helpers need glibc.
#endif
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "client.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

int shim_trap(const char* message);
void shim_abort(void);

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define GET(shared) __atomic_load_n(&(shared), __ATOMIC_SEQ_CST)
#define SET(shared, value) __atomic_store_n(&(shared), value, __ATOMIC_SEQ_CST)
#define ADD(shared, change) __atomic_add_fetch(&(shared), change, __ATOMIC_SEQ_CST)

typedef void Action(void);

static const char* path;
static Action* fault;
static TfLiteDelegate* own_delegate;
static int kernels_freed, pool_threads, slow_tasks;
static bool threads_are_refused, tasks_are_slow;

// Each is run once, by the first thread of its kind that gets there.
static Action *in_pool, *in_caller;
static __thread Action* in_invoke;
static __thread enum { kOther, kVictim, kVictimsPool } role;

static void cut(void) { shim_trap("a cut"); }

static int really_sleep(const struct timespec* time, struct timespec* rest) {
#ifdef __APPLE__
  return REAL(nanosleep)(time, rest);
#else
  return clock_nanosleep(CLOCK_MONOTONIC, 0, time, rest) ? -1 : 0;
#endif
}

static void nap(int milliseconds) {
  const struct timespec time = {0, milliseconds * 1000000};
  really_sleep(&time, NULL);
}

static void run_once(Action** slot) {
  Action* action = __atomic_exchange_n(slot, NULL, __ATOMIC_SEQ_CST);
  if (action) action();
}

static void amid_work(void) {
  if (role == kVictimsPool) {
    run_once(&in_pool);
    if (GET(tasks_are_slow)) ADD(slow_tasks, 1), nap(200), ADD(slow_tasks, -1);
  } else if (role == kVictim) {
    if (GET(in_pool) || GET(tasks_are_slow)) nap(1);  // Leaves the pool its share.
    if (!GET(tasks_are_slow) || GET(slow_tasks)) run_once(&in_caller);
  }
}

void* memcpy(void* to, const void* from, size_t size) {
  if (size > 256) amid_work();
  for (size_t i = 0; i < size; i++) ((volatile char*)to)[i] = ((const char*)from)[i];
  return to;
}

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  static __typeof__(&pthread_mutex_lock) real;
  if (!GET(real)) SET(real, REAL(pthread_mutex_lock));
  amid_work();
  return real(mutex);
}

int nanosleep(const struct timespec* time, struct timespec* rest) {
  if (role == kVictim) amid_work();
  return really_sleep(time, rest);
}

typedef struct {
  void* (*run)(void*);
  void* argument;
} Start;

static void* start_in_pool(void* start) {
  role = kVictimsPool;
  void* result = ((Start*)start)->run(((Start*)start)->argument);
  ADD(pool_threads, -1);
  return result;
}

int pthread_create(pthread_t* thread, const pthread_attr_t* given, void* (*run)(void*),
                   void* argument) {
  if (role != kVictim) return REAL(pthread_create)(thread, given, run, argument);
  if (threads_are_refused) return EAGAIN;
  Start* start = malloc(sizeof(Start));
  *start = (Start){run, argument};
  ADD(pool_threads, 1);
  return REAL(pthread_create)(thread, given, start_in_pool, start);
}

static void* hook_init(TfLiteContext* context, const char* options, size_t length) {
  (void)context, (void)options, (void)length;
  return &kernels_freed;
}

static void hook_free(TfLiteContext* context, void* data) {
  (void)context, (void)data;
  if (role == kVictim) kernels_freed++;
}

static TfLiteStatus hook_invoke(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* input = &context->tensors[node->inputs->data[0]];
  memmove(context->tensors[node->outputs->data[0]].data.raw, input->data.raw, input->bytes);
  run_once(&in_invoke);
  return kTfLiteOk;
}

static void print(void* unused, const char* format, va_list arguments) {
  (void)unused;
  vprintf(format, arguments);
  puts("");
}

static TfLiteInterpreter* make(TfLiteDelegate* delegate, TfLiteDelegate* second) {
  const TfLiteRegistration hook = {.init = hook_init, .free = hook_free, .invoke = hook_invoke};
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddCustomOp(options, "Hook", &hook, 1, 1);
  TfLiteInterpreterOptionsSetNumThreads(options, delegate ? 1 : 3);
  TfLiteInterpreterOptionsSetErrorReporter(options, print, NULL);
  if (delegate) TfLiteInterpreterOptionsAddDelegate(options, delegate);
  if (second) TfLiteInterpreterOptionsAddDelegate(options, second);
  TfLiteInterpreter* interpreter = create(path, options);
  TfLiteInterpreterOptionsDelete(options);
  return interpreter;
}

static TfLiteInterpreter* warmed_up(TfLiteDelegate* delegate) {
  TfLiteInterpreter* interpreter = make(delegate, NULL);
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  CHECK_OK(fill_and_invoke(interpreter, 0));
  return interpreter;
}

static void invoke_until_it_fails(TfLiteInterpreter* victim) {
  for (int round = 0; TfLiteInterpreterInvoke(victim) == kTfLiteOk; round++) CHECK(round < 500);
  CHECK(TfLiteInterpreterInvoke(victim) == kTfLiteError);
}

// After an escape nothing is destroyed. After a cut, everything is.
static void delete_victim(TfLiteInterpreter* victim) {
  const char* name_in_model = TfLiteTensorName(TfLiteInterpreterGetInputTensor(victim, 0));
  const int threads = GET(pool_threads);
  CHECK(threads > 0);
  TfLiteInterpreterDelete(victim);
  TfLiteXNNPackDelegateDelete(own_delegate);
  CHECK(kernels_freed == (fault == cut));
  CHECK(GET(pool_threads) == (fault == cut ? 0 : threads));
  if (fault != cut) CHECK(strcmp(name_in_model, "x") == 0);
}

static bool neighbour_is_invoking, victim_has_failed;

static void outlast_the_victim(void) {
  SET(neighbour_is_invoking, true);
  while (!GET(victim_has_failed)) nap(1);
}

static void* be_neighbour(void* unused) {
  TfLiteInterpreter* neighbour = warmed_up(NULL);
  const uint64_t wanted = digest(neighbour, 0);
  in_invoke = outlast_the_victim;
  CHECK(digest(neighbour, 0) == wanted && digest(neighbour, 0) == wanted);
  TfLiteInterpreterDelete(neighbour);
  return unused;
}

static void fail_alone(Action** place) {
  TfLiteInterpreter* victim = warmed_up(own_delegate);
  SET(*place, fault);
  invoke_until_it_fails(victim);
  delete_victim(victim);
}

static void fail_beside_a_neighbour(Action** place) {
  pthread_t neighbour;
  CHECK(REAL(pthread_create)(&neighbour, NULL, be_neighbour, NULL) == 0);
  while (!GET(neighbour_is_invoking)) nap(1);
  fail_alone(place);
  SET(victim_has_failed, true);
  CHECK(pthread_join(neighbour, NULL) == 0);
}

static void escape_from_slow_tasks(void) {
  SET(tasks_are_slow, false);
  fault();
}

// The tasks lie on this thread's stack.
static void fail_while_the_pool_works(void) {
  TfLiteInterpreter* victim = warmed_up(own_delegate);
  SET(tasks_are_slow, true);
  SET(in_caller, escape_from_slow_tasks);
  invoke_until_it_fails(victim);
  CHECK(GET(slow_tasks) == 0);
  delete_victim(victim);
}

static TfLiteStatus prepare_with_fault(TfLiteContext* context, TfLiteDelegate* delegate) {
  (void)context, (void)delegate;
  fault();
  return kTfLiteOk;
}

static void fail_in_creation(void) {
  TfLiteDelegate faulty = {.Prepare = prepare_with_fault,
                           .flags = kTfLiteDelegateFlagsAllowDynamicTensors};
  CHECK(!make(own_delegate, &faulty));
  const int threads = GET(pool_threads);
  TfLiteXNNPackDelegateDelete(own_delegate);
  CHECK(kernels_freed == 0 && threads > 0 && GET(pool_threads) == threads);
}

static void arm_the_caller(void) { SET(in_caller, fault); }

// Within the delegate, the victim holds its mutex. That is the first one that a call takes.
static void fail_with_a_shared_delegate(bool within) {
  TfLiteInterpreter *victim = warmed_up(own_delegate), *sibling = warmed_up(own_delegate);
  within ? (void)SET(in_caller, arm_the_caller) : (void)(in_invoke = fault);
  invoke_until_it_fails(victim);
  CHECK(TfLiteInterpreterInvoke(sibling) == (within ? kTfLiteError : kTfLiteOk));
  CHECK(!make(own_delegate, NULL) == within);
  TfLiteInterpreterDelete(sibling);
}

static void go_without_threads(void) {
  threads_are_refused = true;
  TfLiteInterpreter* victim = make(NULL, NULL);
  CHECK(TfLiteInterpreterAllocateTensors(victim) || fill_and_invoke(victim, 0));
  TfLiteInterpreterDelete(victim);
}

static void be_cancelled(void) {
  pthread_cancel(pthread_self());
  pthread_testcancel();
}

static void leave(void) { pthread_exit(PTHREAD_CANCELED); }

static bool cleaned_up;
static Action* in_clean_up;

static void clean_up(void* unused) {
  (void)unused;
  cleaned_up = true;
  run_once(&in_clean_up);
}

static void* invoke_and_end(void* victim) {
  in_invoke = fault;
  pthread_cleanup_push(clean_up, NULL);
  TfLiteInterpreterInvoke(victim);
  pthread_cleanup_pop(false);
  return NULL;
}

static void succeed(int signal) { _exit(signal != SIGABRT); }

// No guarded call is under way any more, so there is none to jump back into.
static void expect_an_assertion_to_end_the_program(void) {
  fflush(stdout);
  signal(SIGABRT, succeed);
  shim_abort();
}

static void end_a_thread(TfLiteInterpreter* victim) {
  pthread_t thread;
  void* result;
  CHECK(REAL(pthread_create)(&thread, NULL, invoke_and_end, victim) == 0);
  CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED && cleaned_up);
}

static void end_threads(void) {
  TfLiteInterpreter* victim = warmed_up(NULL);
  end_a_thread(victim);
  invoke_until_it_fails(victim);
  delete_victim(victim);
  in_clean_up = expect_an_assertion_to_end_the_program;
  end_a_thread(warmed_up(NULL));
  CHECK(false);
}

int main(int argc, char** argv) {
  CHECK(argc >= 4);
  alarm(120);
  path = argv[1];
  role = kVictim;
#define WHAT(name, action) \
  if (!strcmp(argv[3], name)) fault = action
  WHAT("cut", cut);
  WHAT("assertion", shim_abort);
  WHAT("cancel", be_cancelled);
  WHAT("exit", leave);
  if (argc > 4) {
    TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
    options.num_threads = 3;
    CHECK(own_delegate = TfLiteXNNPackDelegateCreate(&options));
  }
#define WHERE(name, statement) \
  if (!strcmp(argv[2], name)) return statement, 0
  WHERE("op", fail_beside_a_neighbour(&in_invoke));
  WHERE("pool", fail_beside_a_neighbour(&in_pool));
  WHERE("pool-alone", fail_alone(&in_pool));
  WHERE("beside-tasks", fail_while_the_pool_works());
  WHERE("creation", fail_in_creation());
  WHERE("outside-shared", fail_with_a_shared_delegate(false));
  WHERE("within-shared", fail_with_a_shared_delegate(true));
  WHERE("no-threads", go_without_threads());
  WHERE("thread-end", end_threads());
  return 2;
}
