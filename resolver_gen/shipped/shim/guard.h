// Every call into LiteRT goes through a guard, which turns what would end the host program into an
// error: a C++ exception, a lack of memory, a call of abort(), or a call of code that was cut.
//
// A thread that LiteRT starts during the call belongs to that guard, and so do its failures.
#pragma once

#include <pthread.h>
#include <setjmp.h>

#include "crossing.h"
#include "memory.h"
#include "porting.h"
#include "reporter.h"
#include "thread_key.h"

namespace shim {

class Guard;
struct StaticLock;

// A thread's time under a guard: one call, or the whole life of a pool's thread.
struct GuardScope {
  Guard* guard;
  jmp_buf* exit = nullptr;  // Only a caller has somewhere to return to.
  GuardScope* outer = nullptr;
  StaticLock* initialising = nullptr;
  int mutexes_held = 0;
  int cancel_state = 0;
  bool thread_is_ending = false;
  bool is_in_client = false;
  uintptr_t reserved_register = ReservedRegister();
};

GuardScope* CurrentScope();

// Ends the thread's innermost guarded call with a message. Outside any, it ends the program.
[[noreturn]] void Escape(const char* message);

// Where the thread's innermost guarded call notes the static that it is initialising, if any.
StaticLock** InitialisingStatic();

// These enclose each wait of one thread for another, since that is where a thread learns of an
// escape. The first says whether the thread is a caller, whose wait must then be a short one. If
// the second does not return, it has unlocked `held`.
bool BeginWait();
void EndWait(pthread_mutex_t* held);

class Guard {
 public:
  Reporter reporter;

  // After an escape or a cut, LiteRT's state is unknown, so nothing more is run.
  template <typename Work>
  TfLiteStatus Run(Work work) {
    return Run([](void* context) { return (*static_cast<Work*>(context))(); }, &work);
  }

  // Runs destructors, even after a cut. After an escape they could meet a held lock or a half-made
  // object, so this gives false, and the guard must be leaked with all that it ran on.
  template <typename Work>
  [[nodiscard]] bool CleanUp(Work work) {
    if (MustLeak()) return false;
    broken_ = false, cuts_ = 0;
    if (!ChipObjection()) Run(work);
    return !MustLeak();
  }

  // Lets the calls use the threads of another guard, which must outlive this one.
  [[nodiscard]] bool Borrow(Guard* lender);
  const List<Guard*>& lenders() const { return lenders_; }

  // The creator of a thread announces it, and the thread then serves.
  void AddWorking(int threads) { __atomic_add_fetch(&working_, threads, __ATOMIC_SEQ_CST); }
  void* Serve(void* (*run)(void*), void* argument);

  void NoteCut() { __atomic_add_fetch(&cuts_, 1, __ATOMIC_SEQ_CST); }

 private:
  friend void Escape(const char*);
  friend void EndWait(pthread_mutex_t*);

  TfLiteStatus Run(TfLiteStatus (*work)(void*), void* context);
  unsigned CutsInReach() const;
  const char* OwnEscape() const { return __atomic_load_n(&escape_, __ATOMIC_SEQ_CST); }
  const char* EscapeInReach() const;
  bool MustLeak() const;
  void Abandon(GuardScope&, const char* message);
  bool AwaitPools() const;

  KeyUser key_user_;
  List<Guard*> lenders_;
  const char* escape_ = nullptr;
  unsigned cuts_ = 0;
  unsigned cuts_before_borrowing_ = 0;
  int working_ = 0;  // Its threads that are not waiting.
  bool borrower_escaped_ = false;
  bool broken_ = false;
};

}  // namespace shim
