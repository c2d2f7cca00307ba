// Every call into LiteRT goes through a guard, which turns what would end the host program into an
// error: a C++ exception, a lack of memory, a call of abort(), or a call of code that was cut.
#pragma once

#include "reporter.h"

namespace shim {

// Ends the thread's innermost guarded call with a message. Outside any, it ends the program.
[[noreturn]] void Escape(const char* message);

// Where the thread's innermost guarded call notes the static that it is initialising, if any.
struct StaticLock;
StaticLock** InitialisingStatic();

class Guard {
 public:
  Reporter reporter;

  // After an abort or a cut, LiteRT's state is unknown, so nothing more is run.
  template <typename Work>
  TfLiteStatus Run(Work work) {
    return Run([](void* context) { return (*static_cast<Work*>(context))(); }, &work);
  }

  // Destructors get their turn all the same.
  void AllowCleanUp() { broken_ = false; }

 private:
  TfLiteStatus Run(TfLiteStatus (*work)(void*), void* context);

  bool broken_ = false;
};

}  // namespace shim
