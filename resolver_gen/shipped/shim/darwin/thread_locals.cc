// Thread-local storage that needs nothing of the loader or of a static linker. Each thread gets a
// copy of LiteRT's template when it first asks, and the link has pointed each variable's descriptor
// into that template.
#include "guard.h"

#pragma GCC visibility push(default)
extern "C" const char thread_template[];
extern "C" const size_t thread_template_size;
#pragma GCC visibility pop

namespace {

constexpr size_t kAlignment = 64;

shim::ThreadKey key;

}  // namespace

extern "C" __attribute__((used)) char* shim_thread_variable(const char* const* descriptor) {
  void* copy = key.Get();
  if (!copy) {
    if (!key.Make(free)) shim::Escape("The system refused LiteRT a key for its threads' data.");
    if (posix_memalign(&copy, kAlignment, thread_template_size)) {
      shim::Escape("LiteRT ran out of memory.");
    }
    key.Set(memcpy(copy, thread_template, thread_template_size));
  }
  return static_cast<char*>(copy) + (descriptor[1] - thread_template);
}

// Its caller counts on every register but x0, x16, x17 and x30.
asm(R"(
  .macro each_register operation
  .irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
  \operation x\n, [sp, #8 * \n]
  .endr
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  \operation q\n, [sp, #128 + 16 * \n]
  .endr
  .endm

  .text
  .globl _shim_thread_resolver
  .private_extern _shim_thread_resolver
  .p2align 2
_shim_thread_resolver:
  stp x29, x30, [sp, #-16]!
  mov x29, sp
  sub sp, sp, #640
  each_register str
  bl _shim_thread_variable
  each_register ldr
  mov sp, x29
  ldp x29, x30, [sp], #16
  ret
)");
