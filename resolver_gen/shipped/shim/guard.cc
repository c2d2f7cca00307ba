#include "guard.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "system_statics.h"

namespace {

// A cut may be met on any thread of a pool, so they are counted for the whole library.
unsigned cuts_met;
const char* cut_message;

struct Exit {
  jmp_buf target;
  const char* volatile message;
  shim::StaticLock* initialising = nullptr;
};

pthread_once_t key_once = PTHREAD_ONCE_INIT;
pthread_key_t escape_key;  // Each thread's innermost Exit.
bool has_key;

Exit* CurrentEscape() {
  pthread_once(&key_once, [] { has_key = !pthread_key_create(&escape_key, nullptr); });
  return has_key ? static_cast<Exit*>(pthread_getspecific(escape_key)) : nullptr;
}

void SetEscape(Exit* escape) {
  if (has_key) pthread_setspecific(escape_key, escape);
}

// Apart from the setjmp, since a function cannot safely hold both.
__attribute__((noinline)) TfLiteStatus Catching(TfLiteStatus (*work)(void*), void* context,
                                                shim::Reporter& reporter) {
  try {
    return work(context);
  } catch (...) {
    return reporter.Fail("A C++ exception was thrown during a call into LiteRT.");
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
  shim::Escape("An assertion in LiteRT failed. Check the model and its input shapes.");
}

// For the compiler's own calls in the shim, which would otherwise need libstdc++.
namespace std {
[[noreturn]] void terminate() noexcept { shim_abort(); }
}  // namespace std

namespace shim {

void Escape(const char* message) {
  if (Exit* escape = CurrentEscape()) {
    while (escape->initialising) Unlock(escape->initialising);
    escape->message = message;
    _longjmp(escape->target, 1);
  }
  fprintf(stderr, "%s\n", message);
  abort();
}

StaticLock** InitialisingStatic() {
  Exit* escape = CurrentEscape();
  return escape ? &escape->initialising : nullptr;
}

TfLiteStatus Guard::Run(TfLiteStatus (*work)(void*), void* context) {
  if (broken_) return reporter.Fail("This interpreter has failed for good. Delete it.");
  const unsigned cuts_before = __atomic_load_n(&cuts_met, __ATOMIC_RELAXED);
  Exit* const outer = CurrentEscape();
  Exit escape;
  if (_setjmp(escape.target)) {
    SetEscape(outer);
    broken_ = true;
    return reporter.Fail("%s", escape.message);
  }
  SetEscape(&escape);
  const TfLiteStatus status = Catching(work, context, reporter);
  SetEscape(outer);
  if (__atomic_load_n(&cuts_met, __ATOMIC_ACQUIRE) == cuts_before) return status;
  broken_ = true;
  return reporter.Fail("Stopped: %s", __atomic_load_n(&cut_message, __ATOMIC_RELAXED));
}

}  // namespace shim
