// Ends a guarded call when an exception reaches code of LiteRT's that has no unwind record.
#include "guard.h"

extern "C" {

#pragma GCC visibility push(default)
void* __cxa_begin_catch(void*) noexcept;
void __cxa_end_catch();
#pragma GCC visibility pop

// The link gives each such function a handler that jumps here. By then, the thrower's own frames
// have been cleaned up as usual.
[[noreturn]] void shim_catch_all(void* exception) {
  __cxa_begin_catch(exception);
  __cxa_end_catch();
  shim::Escape("A C++ exception was thrown during a call into LiteRT.");
}
}
