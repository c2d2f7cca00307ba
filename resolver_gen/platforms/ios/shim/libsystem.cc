// What came to the C library only with iOS 13.
#include <stdlib.h>

#include "porting.h"

extern "C" void* STAND_IN(aligned_alloc)(size_t alignment, size_t size) {
  void* memory;
  const size_t least = sizeof(void*);
  return posix_memalign(&memory, alignment < least ? least : alignment, size) ? nullptr : memory;
}

// Touches each page of a frame of x9 bytes, so that none skips the stack's guard page. Its caller
// counts on every register but x16, x17 and x30.
asm(R"(
  .text
  .globl _stand_in___chkstk_darwin
  .private_extern _stand_in___chkstk_darwin
  .p2align 2
_stand_in___chkstk_darwin:
  mov x16, sp
  sub x17, x16, x9
1:
  ldr xzr, [x16]
  sub x16, x16, #4096
  cmp x16, x17
  b.hi 1b
  ldr xzr, [x17]
  ret
)");
