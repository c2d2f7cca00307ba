// Wraps a function, so that the program exits with 4 if a call of it loses a register that Windows
// preserves.
#include <string.h>
#include <windows.h>

// Calls the function in rax with twelve words, and with its own value in each such register.
void checked_call(void);
__asm__(
    ".intel_syntax noprefix\n"
    ".section .text$checked_call, \"xr\", discard, checked_call\n"
    ".globl checked_call\n"
    "checked_call:\n"
    ".irp register, rbx,rbp,rsi,rdi,r12,r13,r14,r15\n push \\register\n .endr\n"
    "sub rsp, 264\n"
    ".irp n, 4,5,6,7,8,9,10,11\n mov r10, [rsp + 336 + 8 * \\n]\n mov [rsp + 8 * \\n], r10\n "
    ".endr\n"
    ".set value, 0x5A5A5A00\n"
    ".irp register, rbx,rbp,rsi,rdi,r12,r13,r14,r15\n"
    "  .set value, value + 1\n mov \\register, value\n"
    ".endr\n"
    ".irp n, 6,7,8,9,10,11,12,13,14,15\n"
    "  movups [rsp + 16 * \\n], xmm\\n\n"
    "  mov r10d, 0x3C3C3C00 + \\n\n movd xmm\\n, r10d\n pshufd xmm\\n, xmm\\n, 0\n"
    ".endr\n"
    "call rax\n"
    ".set value, 0x5A5A5A00\n"
    ".irp register, rbx,rbp,rsi,rdi,r12,r13,r14,r15\n"
    "  .set value, value + 1\n cmp \\register, value\n jne 1f\n"
    ".endr\n"
    ".irp n, 6,7,8,9,10,11,12,13,14,15\n"
    "  mov r10d, 0x3C3C3C00 + \\n\n movd xmm5, r10d\n pshufd xmm5, xmm5, 0\n"
    "  pcmpeqb xmm5, xmm\\n\n pmovmskb r10d, xmm5\n cmp r10d, 0xFFFF\n jne 1f\n"
    "  movups xmm\\n, [rsp + 16 * \\n]\n"
    ".endr\n"
    "add rsp, 264\n"
    ".irp register, r15,r14,r13,r12,rdi,rsi,rbp,rbx\n pop \\register\n .endr\n"
    "ret\n"
    "1: mov ecx, 4\n call exit\n"
    ".att_syntax\n.text\n");

static inline void* checked(void* function) {
  // mov rax, function; jmp [rip]; checked_call
  unsigned char code[24] = {0x48, 0xB8, [10] = 0xFF, 0x25};
  void* const wrapper = checked_call;
  memcpy(code + 2, &function, 8), memcpy(code + 16, &wrapper, 8);
  static char* next;
  if (!next) next = VirtualAlloc(NULL, 1 << 16, MEM_COMMIT | MEM_RESERVE, PAGE_EXECUTE_READWRITE);
  return memcpy((next += sizeof code) - sizeof code, code, sizeof code);
}
