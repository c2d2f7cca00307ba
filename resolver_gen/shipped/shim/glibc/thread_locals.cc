// Thread-local storage where no loader gives it: before Android's API 29, and in an archive. Each
// thread gets a copy of LiteRT's template when it first asks, and the link has pointed each
// variable's slot into that template.
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "guard.h"
#include "porting.h"

#pragma GCC visibility push(default)
extern "C" const char thread_template[];
extern "C" const size_t thread_template_size;
#pragma GCC visibility pop

namespace {

// The thread's data follows it. A thread's end makes it vacant, by a function of the C library's,
// since this library may have been unloaded by then.
struct alignas(64) Copy {
  sem_t vacant;
  Copy* next;
};

shim::ThreadKey key;
Copy* copies;

Copy* TakeCopy() {
  Copy* copy = __atomic_load_n(&copies, __ATOMIC_ACQUIRE);
  while (copy && sem_trywait(&copy->vacant)) copy = copy->next;
  if (copy) return copy;
  void* place;
  if (posix_memalign(&place, alignof(Copy), sizeof(Copy) + thread_template_size)) {
    shim::Escape("LiteRT ran out of memory.");
  }
  copy = new (place) Copy();
  sem_init(&copy->vacant, /*pshared=*/0, /*value=*/0);
  while (!__atomic_compare_exchange_n(&copies, &copy->next, copy, false, __ATOMIC_ACQ_REL,
                                      __ATOMIC_ACQUIRE)) {
  }
  return copy;
}

char* ThreadsCopy() {
  auto* copy = static_cast<Copy*>(key.Get());
  if (!copy) {
    if (!key.Make(reinterpret_cast<void (*)(void*)>(reinterpret_cast<void*>(sem_post)))) {
      shim::Escape("The system refused LiteRT a key for its threads' data.");
    }
    key.Set(copy = TakeCopy());
    memcpy(copy + 1, thread_template, thread_template_size);
  }
  return reinterpret_cast<char*>(copy + 1);
}

}  // namespace

void shim::DeleteThreadData() {
  key.Delete();
  for (Copy* copy = __atomic_exchange_n(&copies, nullptr, __ATOMIC_ACQ_REL); copy;) {
    Copy* const next = copy->next;
    free(copy);
    copy = next;
  }
}

#ifdef __x86_64__

// The second word of the slot is the variable's offset. Compilers do not align the stack for this.
extern "C" __attribute__((force_align_arg_pointer)) void* STAND_IN(__tls_get_addr)(size_t* slot) {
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
