#include "guard.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "porting.h"
#include "statics.h"

namespace shim {
namespace {

using Work = TfLiteStatus (*)(void*);

constexpr int kPatienceInMilliseconds = 30'000;

// Those on threads that the shim did not start. Any call that was under way may have met them.
unsigned stray_cuts;
const char* cut_message;

ThreadKey scope_key;

__attribute__((noinline)) void SetScope(GuardScope* scope) { scope_key.Set(scope); }

// A pool's thread cannot return, and others may still read its stack.
[[noreturn]] void Park(Guard& guard) {
  guard.AddWorking(-1);
  const timespec ages = {1 << 30, 0};
  while (true) nanosleep(&ages, nullptr);
}

// The unwinding that ends a thread leaves this frame before it meets the handler below.
__attribute__((noinline)) TfLiteStatus Watching(Work work, void* context, GuardScope& scope) {
  ThreadEndHook hook;
  AddHook(
      &hook, [](void* scope) { static_cast<GuardScope*>(scope)->thread_is_ending = true; }, &scope);
  const TfLiteStatus status = work(context);
  RemoveHooksFrom(&hook);
  return status;
}

// Apart from the setjmp, since a function cannot safely hold both. Gives false at an exception.
__attribute__((noinline)) bool Catching(Work work, void* context, GuardScope& scope,
                                        TfLiteStatus& status) {
  try {
    status = Watching(work, context, scope);
    return true;
  } catch (...) {
    if (scope.thread_is_ending) throw;
    return false;
  }
}

}  // namespace

GuardScope* CurrentScope() { return static_cast<GuardScope*>(scope_key.Get()); }

void DeleteScopeKey() { scope_key.Delete(); }

StaticLock** InitialisingStatic() {
  GuardScope* scope = CurrentScope();
  return scope ? &scope->initialising : nullptr;
}

void Escape(const char* message) {
  GuardScope* scope = CurrentScope();
  // A caller would wait for ever on a mutex that a parked thread holds.
  if (scope && (scope->exit || !scope->mutexes_held)) {
    scope->guard->Abandon(*scope, message);
    if (!scope->exit) Park(*scope->guard);
    if (scope->guard->AwaitPools()) _longjmp(*scope->exit, 1);
  }
  fprintf(stderr, "%s\n", message);
  abort();
}

bool BeginWait() {
  GuardScope* scope = CurrentScope();
  if (!scope) return false;
  if (scope->exit) {
    scope->cancel_state = DeferCancellation();  // The pool is at work on this thread's stack.
  } else {
    scope->guard->AddWorking(-1);
  }
  return scope->exit;
}

void EndWait(pthread_mutex_t* held) {
  GuardScope* scope = CurrentScope();
  if (!scope) return;
  Guard& guard = *scope->guard;
  if (scope->exit) {
    RestoreCancellation(scope->cancel_state);
  } else {
    guard.AddWorking(1);
  }
  const char* message = scope->exit ? guard.EscapeInReach() : guard.OwnEscape();
  if (!message) return;
  if (held) pthread_mutex_unlock(held), --scope->mutexes_held;
  if (!scope->exit) Park(guard);
  Escape(message);
}

bool Guard::Borrow(Guard* lender) {
  if (lender->OwnEscape() || !lenders_.Add(lender)) return false;
  cuts_before_borrowing_ += __atomic_load_n(&lender->cuts_, __ATOMIC_SEQ_CST);
  return true;
}

void* Guard::Serve(void* (*run)(void*), void* argument) {
  GuardScope scope = {this};
  SetScope(&scope);
  void* const result = run(argument);
  SetReservedRegister(scope.reserved_register);
  SetScope(nullptr);
  AddWorking(-1);
  return result;
}

unsigned Guard::CutsInReach() const {
  unsigned cuts = __atomic_load_n(&stray_cuts, __ATOMIC_SEQ_CST) - cuts_before_borrowing_;
  for (const Guard* lender : lenders_) cuts += __atomic_load_n(&lender->cuts_, __ATOMIC_SEQ_CST);
  return cuts;
}

const char* Guard::EscapeInReach() const {
  const char* message = OwnEscape();
  for (const Guard* lender : lenders_) {
    if (!message) message = lender->OwnEscape();
  }
  return message;
}

bool Guard::MustLeak() const {
  return EscapeInReach() || __atomic_load_n(&borrower_escaped_, __ATOMIC_SEQ_CST);
}

void Guard::Abandon(GuardScope& scope, const char* message) {
  while (scope.initialising) Unlock(scope.initialising);
  __atomic_store_n(&escape_, message, __ATOMIC_SEQ_CST);
  if (!scope.exit) return;
  for (Guard* lender : lenders_) {
    __atomic_store_n(&lender->borrower_escaped_, true, __ATOMIC_SEQ_CST);
    // A delegate works under a mutex, which its other interpreters would now wait on for ever.
    if (scope.mutexes_held) __atomic_store_n(&lender->escape_, message, __ATOMIC_SEQ_CST);
  }
}

// A pool's tasks lie on the caller's stack, which cannot be leaked. So they must end first.
bool Guard::AwaitPools() const {
  const auto working = [](const Guard* guard) {
    return guard->OwnEscape() && __atomic_load_n(&guard->working_, __ATOMIC_SEQ_CST);
  };
  const int cancel_state = DeferCancellation();
  int patience = kPatienceInMilliseconds;
  for (; patience; --patience) {
    bool busy = working(this);
    for (const Guard* lender : lenders_) busy |= working(lender);
    if (!busy) break;
    const timespec millisecond = {0, 1'000'000};
    nanosleep(&millisecond, nullptr);
  }
  RestoreCancellation(cancel_state);
  return patience;
}

TfLiteStatus Guard::Run(Work work, void* context) {
  if (broken_) return reporter.Fail("This interpreter has failed for good. Delete it.");
  if (const char* objection = ChipObjection()) return reporter.Fail("%s", objection);
  scope_key.Make();
  const unsigned cuts_before = CutsInReach();
  jmp_buf exit;
  GuardScope scope = {this, &exit, CurrentScope()};
  ThreadEndHook hook;
  AddHook(
      &hook,
      [](void* argument) {
        GuardScope& scope = *static_cast<GuardScope*>(argument);
        scope.guard->Abandon(scope, "A thread ended during a call into LiteRT.");
        SetScope(scope.outer);
      },
      &scope);
  SetScope(&scope);
  TfLiteStatus status = kTfLiteError;
  volatile bool threw = false;
  if (!EscapeInReach()) {
    if (!_setjmp(exit)) threw = !Catching(work, context, scope, status);
  }
  SetReservedRegister(scope.reserved_register);
  RemoveHooksFrom(&hook);
  SetScope(scope.outer);
  if (const char* message = EscapeInReach()) {
    broken_ = true;
    return reporter.Fail("%s", message);
  }
  if (__atomic_load_n(&cuts_, __ATOMIC_SEQ_CST) || CutsInReach() != cuts_before) {
    broken_ = true;
    return reporter.Fail("Stopped: %s", __atomic_load_n(&cut_message, __ATOMIC_RELAXED));
  }
  return threw ? reporter.Fail("A C++ exception was thrown during a call into LiteRT.") : status;
}

// What a reference that was cut leads to. Each such function gives a status or nothing, and 1 is a
// failure to both LiteRT and XNNPACK.
extern "C" int shim_trap(const char* message) {
  __atomic_store_n(&cut_message, message, __ATOMIC_RELAXED);
  if (GuardScope* scope = CurrentScope()) {
    scope->guard->NoteCut();
  } else {
    __atomic_add_fetch(&stray_cuts, 1, __ATOMIC_SEQ_CST);
  }
  return kTfLiteError;
}

// What LiteRT's failed assertions lead to. Their callers have no landing pads, so it cannot throw.
extern "C" [[noreturn]] void shim_abort() {
  Escape("An assertion in LiteRT failed. Check the model and its input shapes.");
}

}  // namespace shim

// For the compiler's own calls in the shim, which would otherwise need libstdc++.
namespace std {
[[noreturn]] void terminate() noexcept { shim::shim_abort(); }
}  // namespace std
