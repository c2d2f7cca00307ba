// Thread-local storage where no loader gives it: before Android's API 29, and in an archive. Each
// thread gets a copy of LiteRT's template when it first asks, and the link has pointed each
// variable's slot into that template.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "guard.h"
#include "porting.h"

#pragma GCC visibility push(default)
extern "C" const char thread_template[];
extern "C" const size_t thread_template_size;
#pragma GCC visibility pop

namespace {

constexpr size_t kAlignment = 64;

pthread_once_t key_once = PTHREAD_ONCE_INIT;
pthread_key_t key;
bool has_key;

char* ThreadsCopy() {
  pthread_once(&key_once, [] { has_key = !pthread_key_create(&key, free); });
  if (!has_key) shim::Escape("The system refused LiteRT a key for its threads' data.");
  void* copy = pthread_getspecific(key);
  if (!copy) {
    if (posix_memalign(&copy, kAlignment, thread_template_size)) {
      shim::Escape("LiteRT ran out of memory.");
    }
    pthread_setspecific(key, memcpy(copy, thread_template, thread_template_size));
  }
  return static_cast<char*>(copy);
}

}  // namespace

#ifdef __x86_64__

// The second word of the slot is the variable's offset. Compilers do not align the stack for this.
extern "C" __attribute__((force_align_arg_pointer)) void* SUPPLIED(__tls_get_addr)(size_t* slot) {
  return ThreadsCopy() + slot[1];
}

#else

// Gives the variable's distance from the thread pointer.
extern "C" __attribute__((used)) ptrdiff_t shim_thread_offset(const char* const* descriptor) {
  return ThreadsCopy() + (descriptor[1] - thread_template) -
         static_cast<char*>(__builtin_thread_pointer());
}

// Its caller counts on every register but x0 and x30, and on the flags.
asm(R"(
  .macro each_register operation
  .irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18
  \operation x\n, [sp, #16 + 8 * \n]
  .endr
  .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
  \operation q\n, [sp, #176 + 16 * \n]
  .endr
  .endm

  .section .text.shim_thread_resolver, "ax"
  .globl shim_thread_resolver
  .type shim_thread_resolver, %function
  .balign 4
shim_thread_resolver:
  .cfi_startproc
  sub sp, sp, #688
  .cfi_def_cfa_offset 688
  str x30, [sp]
  .cfi_offset x30, -688
  each_register str
  mrs x1, nzcv
  str x1, [sp, #8]
  bl shim_thread_offset
  ldr x1, [sp, #8]
  msr nzcv, x1
  each_register ldr
  ldr x30, [sp]
  add sp, sp, #688
  ret
  .cfi_endproc
  .size shim_thread_resolver, . - shim_thread_resolver
)");

#endif
