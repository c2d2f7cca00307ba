// The rest of the C library. This includes none of its headers, so that one line can pass a
// function on to the C runtime.
#include "system.h"

// Only integers and pointers are passed here, so each can go as a word.
#define PASS_ON_AS(name, theirs)                                                        \
  namespace windows {                                                                   \
  IMPORT(uintptr_t, theirs, uintptr_t, uintptr_t, uintptr_t);                           \
  }                                                                                     \
  extern "C" uintptr_t own_##name(uintptr_t, uintptr_t, uintptr_t) asm(#name);          \
  extern "C" uintptr_t own_##name(uintptr_t first, uintptr_t second, uintptr_t third) { \
    return windows::theirs(first, second, third);                                       \
  }                                                                                     \
  STAND_IN_AS_IT_IS(name)
#define PASS_ON(name) PASS_ON_AS(name, name)

PASS_ON(exit);
PASS_ON(getenv);
PASS_ON(memchr);
PASS_ON(memcmp);
PASS_ON(memcpy);
PASS_ON(memmove);
PASS_ON(memset);
PASS_ON(strchr);
PASS_ON(strcmp);
PASS_ON(strcpy);
PASS_ON_AS(strdup, _strdup);
PASS_ON(strerror);
PASS_ON(strlen);
PASS_ON(strncmp);
PASS_ON(strncpy);
PASS_ON(strnlen);
PASS_ON(strrchr);
PASS_ON(strstr);
PASS_ON(strtoll);
PASS_ON(strtoull);
extern "C" void STAND_IN(strtol)() __attribute__((alias("strtoll")));

namespace windows {
IMPORT(void, abort);
IMPORT(void, qsort_s, void*, size_t, size_t, int(SYSTEM_ABI*)(void*, const void*, const void*),
       void*);
IMPORT(void*, _create_locale, int category, const char*);
IMPORT(void, _free_locale, void*);
IMPORT(double, _strtod_l, const char*, char**, void* locale);
}  // namespace windows

namespace {

SYSTEM_ABI int Compare(void* function, const void* left, const void* right) {
  return reinterpret_cast<int (*)(const void*, const void*)>(function)(left, right);
}

}  // namespace

extern "C" {

[[noreturn]] void abort() { windows::abort(), __builtin_trap(); }

// This ends the process at once, as Windows' own stack protector does.
[[noreturn]] void STAND_IN(__stack_chk_fail)() {
  constexpr int kCookieCheckFailure = 2;
  asm volatile("int $0x29" : : "c"(kCookieCheckFailure));
  __builtin_unreachable();
}

int* __errno_location() { return windows::_errno(); }

void qsort(void* items, size_t count, size_t size, void* compare) {
  if (count) windows::qsort_s(items, count, size, Compare, compare);
}

// LiteRT asks only for the "C" locale.
void* STAND_IN(newlocale)() { return windows::_create_locale(0, "C"); }
void STAND_IN(freelocale)(void* locale) { windows::_free_locale(locale); }

double STAND_IN(strtod_l)(const char* text, char** end, void* locale) {
  return windows::_strtod_l(text, end, locale);
}
}

STAND_IN_AS_IT_IS(__errno_location);
STAND_IN_AS_IT_IS(qsort);

// Windows' own pair would unwind. The word at gs:0 heads the list of Wine's own handlers, some of
// which an escape leaves behind.
asm(R"(
  .intel_syntax noprefix
  .section .text._setjmp, "ax"
  .globl _setjmp
  .type _setjmp, @function
_setjmp:
  .set .Lplace, 0
  .irp register, rbx,rbp,r12,r13,r14,r15,rsp
  mov [rdi + .Lplace], \register
  .set .Lplace, .Lplace + 8
  .endr
  mov rax, [rsp]
  mov [rdi + 56], rax
  mov rax, gs:[0]
  mov [rdi + 64], rax
  xor eax, eax
  ret
  .size _setjmp, . - _setjmp

  .section .text._longjmp, "ax"
  .globl _longjmp
  .type _longjmp, @function
_longjmp:
  mov rax, [rdi + 64]
  mov gs:[0], rax
  .set .Lplace, 0
  .irp register, rbx,rbp,r12,r13,r14,r15,rax
  mov \register, [rdi + .Lplace]
  .set .Lplace, .Lplace + 8
  .endr
  mov rsp, rax
  pop rax
  mov eax, esi
  jmp [rdi + 56]
  .size _longjmp, . - _longjmp
  .att_syntax
)");
