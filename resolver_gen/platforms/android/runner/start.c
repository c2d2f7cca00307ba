// What the NDK's start file does for a program, so that none is needed to build one.
#include <stddef.h>

int main(int, char**);
void __libc_init(void* stack, void (*unused)(void), int (*main)(int, char**), const void* arrays);

__attribute__((section(".interp"), used)) static const char kLoader[] = "/system/bin/linker64";

__attribute__((used)) static void start(void* stack) {
  static const void* no_constructors[8];
  __libc_init(stack, NULL, main, no_constructors);
}

__asm__(
    ".globl _start\n"
    "_start:\n"
#ifdef __x86_64__
    "mov %rsp, %rdi\n"
    "and $-16, %rsp\n"
    "call start\n"
#else
    "mov x0, sp\n"
    "b start\n"
#endif
);
