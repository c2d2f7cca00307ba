#include "guard.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

namespace {

// A cut may be met on any thread of a pool, so they are counted for the whole library.
unsigned cuts_met;
const char* cut_message;

pthread_once_t key_once = PTHREAD_ONCE_INIT;
pthread_key_t escape_key;  // Each thread's innermost jmp_buf.
bool has_key;

void* CurrentEscape() {
  pthread_once(&key_once, [] { has_key = !pthread_key_create(&escape_key, nullptr); });
  return has_key ? pthread_getspecific(escape_key) : nullptr;
}

void SetEscape(void* escape) {
  if (has_key) pthread_setspecific(escape_key, escape);
}

// Apart from the setjmp, since a function cannot safely hold both.
__attribute__((noinline)) TfLiteStatus Catching(TfLiteStatus (*work)(void*), void* context,
                                                shim::Reporter& reporter) {
  try {
    return work(context);
  } catch (...) {
    return reporter.Fail("LiteRT threw a C++ exception. It may have run out of memory.");
  }
}

}  // namespace

// What a reference that was cut leads to. Each such function gives a status or nothing, and 1 is a
// failure to both LiteRT and XNNPACK.
extern "C" int shim_trap(const char* message) {
  __atomic_store_n(&cut_message, message, __ATOMIC_RELAXED);
  __atomic_add_fetch(&cuts_met, 1, __ATOMIC_RELEASE);
  return kTfLiteError;
}

// What LiteRT's failed assertions lead to. Their callers have no landing pads, so it cannot throw.
extern "C" [[noreturn]] void shim_abort() {
  if (void* escape = CurrentEscape()) _longjmp(*static_cast<jmp_buf*>(escape), 1);
  abort();
}

namespace shim {

TfLiteStatus Guard::Run(TfLiteStatus (*work)(void*), void* context) {
  if (broken_) return reporter.Fail("This interpreter has failed for good. Delete it.");
  const unsigned cuts_before = __atomic_load_n(&cuts_met, __ATOMIC_RELAXED);
  void* const outer = CurrentEscape();
  jmp_buf escape;
  if (_setjmp(escape)) {
    SetEscape(outer);
    broken_ = true;
    return reporter.Fail("An assertion in LiteRT failed. Check the model and its input shapes.");
  }
  SetEscape(&escape);
  const TfLiteStatus status = Catching(work, context, reporter);
  SetEscape(outer);
  if (__atomic_load_n(&cuts_met, __ATOMIC_ACQUIRE) == cuts_before) return status;
  broken_ = true;
  return reporter.Fail("Stopped: %s", __atomic_load_n(&cut_message, __ATOMIC_RELAXED));
}

}  // namespace shim
