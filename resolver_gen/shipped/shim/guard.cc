#include "guard.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "libstdcxx/statics.h"
#include "porting.h"

namespace shim {
namespace {

using Work = TfLiteStatus (*)(void*);

constexpr int kPatienceInMilliseconds = 30'000;

// Those on threads that the shim did not start. Any call that was under way may have met them.
unsigned stray_cuts;
const char* cut_message;

ThreadKey visit_key;

__attribute__((noinline)) void SetVisit(Visit* visit) { visit_key.Set(visit); }

// A pool's thread cannot return, and others may still read its stack.
[[noreturn]] void Park(Guard& guard) {
  guard.AddWorking(-1);
  const timespec ages = {1 << 30, 0};
  while (true) nanosleep(&ages, nullptr);
}

// The unwinding that ends a thread leaves this frame before it meets the handler below.
__attribute__((noinline)) TfLiteStatus Watching(Work work, void* context, Visit& visit) {
  ThreadEndHook hook;
  AddHook(&hook, [](void* visit) { static_cast<Visit*>(visit)->thread_is_ending = true; }, &visit);
  const TfLiteStatus status = work(context);
  RemoveHooksFrom(&hook);
  return status;
}

// Apart from the setjmp, since a function cannot safely hold both. Gives false at an exception.
__attribute__((noinline)) bool Catching(Work work, void* context, Visit& visit,
                                        TfLiteStatus& status) {
  try {
    status = Watching(work, context, visit);
    return true;
  } catch (...) {
    if (visit.thread_is_ending) throw;
    return false;
  }
}

}  // namespace

Visit* CurrentVisit() { return static_cast<Visit*>(visit_key.Get()); }

void DeleteVisitKey() { visit_key.Delete(); }

StaticLock** InitialisingStatic() {
  Visit* visit = CurrentVisit();
  return visit ? &visit->initialising : nullptr;
}

void Escape(const char* message) {
  Visit* visit = CurrentVisit();
  // A caller would wait for ever on a mutex that a parked thread holds.
  if (visit && (visit->exit || !visit->mutexes_held)) {
    visit->guard->Abandon(*visit, message);
    if (!visit->exit) Park(*visit->guard);
    if (visit->guard->AwaitPools()) _longjmp(*visit->exit, 1);
  }
  fprintf(stderr, "%s\n", message);
  abort();
}

bool BeginWait() {
  Visit* visit = CurrentVisit();
  if (!visit) return false;
  if (visit->exit) {
    visit->cancel_state = DeferCancellation();  // The pool is at work on this thread's stack.
  } else {
    visit->guard->AddWorking(-1);
  }
  return visit->exit;
}

void EndWait(pthread_mutex_t* held) {
  Visit* visit = CurrentVisit();
  if (!visit) return;
  Guard& guard = *visit->guard;
  if (visit->exit) {
    RestoreCancellation(visit->cancel_state);
  } else {
    guard.AddWorking(1);
  }
  const char* message = visit->exit ? guard.EscapeInReach() : guard.OwnEscape();
  if (!message) return;
  if (held) pthread_mutex_unlock(held), --visit->mutexes_held;
  if (!visit->exit) Park(guard);
  Escape(message);
}

bool Guard::Borrow(Guard* lender) {
  if (lender->OwnEscape() || !lenders_.Add(lender)) return false;
  cuts_before_borrowing_ += __atomic_load_n(&lender->cuts_, __ATOMIC_SEQ_CST);
  return true;
}

void* Guard::Serve(void* (*run)(void*), void* argument) {
  Visit visit = {this};
  SetVisit(&visit);
  void* const result = run(argument);
  SetReservedRegister(visit.reserved_register);
  SetVisit(nullptr);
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

void Guard::Abandon(Visit& visit, const char* message) {
  while (visit.initialising) Unlock(visit.initialising);
  __atomic_store_n(&escape_, message, __ATOMIC_SEQ_CST);
  if (!visit.exit) return;
  for (Guard* lender : lenders_) {
    __atomic_store_n(&lender->borrower_escaped_, true, __ATOMIC_SEQ_CST);
    // A delegate works under a mutex, which its other interpreters would now wait on for ever.
    if (visit.mutexes_held) __atomic_store_n(&lender->escape_, message, __ATOMIC_SEQ_CST);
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
  visit_key.Make();
  const unsigned cuts_before = CutsInReach();
  jmp_buf exit;
  Visit visit = {this, &exit, CurrentVisit()};
  ThreadEndHook hook;
  AddHook(
      &hook,
      [](void* argument) {
        Visit& visit = *static_cast<Visit*>(argument);
        visit.guard->Abandon(visit, "A thread ended during a call into LiteRT.");
        SetVisit(visit.outer);
      },
      &visit);
  SetVisit(&visit);
  TfLiteStatus status = kTfLiteError;
  volatile bool threw = false;
  if (!EscapeInReach()) {
    if (!_setjmp(exit)) threw = !Catching(work, context, visit, status);
  }
  SetReservedRegister(visit.reserved_register);
  RemoveHooksFrom(&hook);
  SetVisit(visit.outer);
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
  if (Visit* visit = CurrentVisit()) {
    visit->guard->NoteCut();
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
