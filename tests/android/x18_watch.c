// Linked into a program, it watches x18 as a shadow call stack would: across each call of the
// library, and at the start of each function that the library calls back.
//
// The test wraps each export with a jump to `watched`, and instruments the program's functions.
// The C library may be one that uses x18, so the value is set afresh at each crossing.
#include <stdint.h>
#include <stdio.h>

#define UNWATCHED __attribute__((no_instrument_function))

typedef struct {
  const char* name;  // Of an export, or null within a callback.
  void* caller;
  uintptr_t x18;
  int depth;
} Crossing;

static Crossing crossings[64];
static Crossing* top = crossings;

UNWATCHED static uintptr_t x18(void) {
  uintptr_t value;
  __asm__ volatile("mov %0, x18" : "=r"(value));
  return value;
}

UNWATCHED static void set_x18(uintptr_t value) { __asm__ volatile("mov x18, %0" : : "r"(value)); }

UNWATCHED static void judge(const char* where) {
  printf("x18 %s %s %s\n", x18() == top->x18 ? "kept" : "LOST", where, top->name);
}

UNWATCHED __attribute__((used)) static void before(const char* name, void* caller) {
  ++top;
  *top = (Crossing){name, caller, (uintptr_t)top, 0};
  set_x18(top->x18);
}

UNWATCHED __attribute__((used)) static void* after(void) {
  judge("across");
  return top--->caller;
}

UNWATCHED void __cyg_profile_func_enter(void* function, void* caller) {
  (void)function, (void)caller;
  if (top->name) {
    judge("within");
    *++top = (Crossing){0};
  }
  top->depth++;
}

UNWATCHED void __cyg_profile_func_exit(void* function, void* caller) {
  (void)function, (void)caller;
  if (--top->depth == 0 && top > crossings) set_x18((--top)->x18);
}

// x16 is the function's name, and x17 its address. The stack is left as the caller made it.
__asm__(
    ".macro arguments operation\n"
    ".irp n, 0,1,2,3,4,5,6,7,8,17\n"
    "\\operation x\\n, [sp, #8 * \\n]\n"
    ".endr\n"
    ".irp n, 0,1,2,3\n"
    "\\operation d\\n, [sp, #144 + 8 * \\n]\n"
    ".endr\n"
    ".endm\n"
    ".text\n"
    ".globl watched\n"
    "watched:\n"
    "sub sp, sp, #176\n"
    "arguments str\n"
    "mov x0, x16\n"
    "mov x1, x30\n"
    "bl before\n"
    "arguments ldr\n"
    "add sp, sp, #176\n"
    "blr x17\n"
    "sub sp, sp, #176\n"
    "arguments str\n"
    "bl after\n"
    "mov x30, x0\n"
    "arguments ldr\n"
    "add sp, sp, #176\n"
    "ret\n");
