// The two ways across between Windows' calling convention and Linux's, and the DLL's start.
//
//   client --> export's stub --> pe_enter --> shim, LiteRT --> pe_call_out --> client's callback
//
// link/formats/pe/ makes the stubs and the unwind table, and finds each `pe_` symbol by its name.
#include "gates/gates.h"
#include "guard.h"
#include "system.h"

namespace windows {

struct Exception {
  uint32_t code;
};

IMPORT(void, RtlUnwindEx, void* frame, const void* target, Exception*, void* result, void* context,
       void* history);
IMPORT(int, GetModuleHandleExW, uint32_t flags, const void* address, Handle*);

}  // namespace windows

extern "C" {
#pragma GCC visibility push(hidden)
extern const char pe_call_out_landing[];
#pragma GCC visibility pop

// The stack protector's value. The link gives it to the code that read Linux's.
uintptr_t pe_cookie;

// The range of LiteRT's code and the shim's. The stubs of the exports lie outside it.
uintptr_t shim_code_start, shim_code_size;

// The entry point.
int pe_start(const char* base, uint32_t reason) {
  constexpr uint32_t kProcessAttach = 1;
  if (reason != kProcessAttach) return true;
  struct Section {
    char name[8];
    uint32_t size, address, unused[6];
  };
  // link/formats/pe/ fixes these places.
  constexpr int kSectionTable = 0x188, kCode = 0, kConstructors = 3;
  const auto* sections = reinterpret_cast<const Section*>(base + kSectionTable);
  shim_code_start = reinterpret_cast<uintptr_t>(base + sections[kCode].address);
  shim_code_size = sections[kCode].size;
  pe_cookie = (__builtin_ia32_rdtsc() * 0x9E3779B97F4A7C15 ^ reinterpret_cast<uintptr_t>(&base))
              << 8;
  const Section& list = sections[kConstructors];
  for (uint32_t at = 0; at < list.size; at += sizeof(void*)) {
    if (auto constructor = *reinterpret_cast<void (*const*)()>(base + list.address + at)) {
      constructor();
    }
  }
  return true;
}

[[noreturn]] __attribute__((used)) void shim_callback_threw() {
  shim::Escape("A C++ exception was thrown during a call into LiteRT.");
}

// Windows asks this when an exception leaves a callback. It takes those that a language throws,
// and leaves faults to the program.
SYSTEM_ABI int pe_handler(windows::Exception* exception, void* frame, void* context) {
  constexpr uint32_t kOfALanguage = 1 << 29, kOfMinGw = 0x20474343;
  constexpr int kSearchOn = 1;
  const shim::GuardScope* scope = shim::CurrentScope();
  if (!(exception->code & kOfALanguage) || !scope) return kSearchOn;
  // MinGW's runtime can unwind only to a handler of its own.
  if (exception->code != kOfMinGw) {
    windows::RtlUnwindEx(frame, pe_call_out_landing, exception, nullptr, context, nullptr);
  }
  shim_callback_threw();
}

__attribute__((used)) uintptr_t shim_pass_gate(windows::Call call) {
  const shim::Gate& gate = shim::GateAt(call.gate);
  if (gate.kind != shim::GateKind::kReportsError) return PassFromClient(gate, call.arguments);
  char text[1024];
  windows::Format(text, sizeof text, static_cast<char*>(call.arguments[1]), call.arguments + 2);
  auto* context = static_cast<TfLiteContext*>(call.arguments[0]);
  reinterpret_cast<decltype(context->ReportError)>(gate.function)(context, "%s", text);
  return 0;
}
}

// pe_enter calls the function in rax with nine words, and keeps what Windows expects to be kept.
// pe_enter_unwind describes its prologue, from the last step to the first.
//
// Both LiteRT and the client call a gate, and the return address tells which one it is. A callback
// that ends by jumping to a gate has left the address in pe_call_out there.
asm(R"(
  .intel_syntax noprefix
  .macro function name
  .section .text.\name, "ax"
  .globl \name
  .hidden \name
  .type \name, @function
  .balign 16
\name:
  .endm
  .macro each_vector macro
  .irp n, 15,14,13,12,11,10,9,8,7,6
  \macro \n
  .endr
  .endm
  .macro save_vector n
  movaps [rsp + 16 * \n - 48], xmm\n
  .endm
  .macro restore_vector n
  movaps xmm\n, [rsp + 16 * \n - 48]
  .endm
  .macro describe_vector n
  .byte .Lprologue_end - pe_enter, 8 + 16 * \n
  .short \n - 3
  .endm

  function pe_enter
  mov [rsp + 8], rcx
  mov [rsp + 16], rdx
  mov [rsp + 24], r8
  mov [rsp + 32], r9
  .irp register, rbx,rbp,rsi,rdi,r12,r13,r14,r15
  push \register
.Lpushed_\register:
  .endr
  sub rsp, 216
.Lallocated:
  each_vector save_vector
.Lprologue_end:
  lea r10, [rsp + 288]
  mov [rsp + 24], r10
  mov [rsp + 32], r11
  movups xmm0, [r10 + 48]
  movaps [rsp], xmm0
  mov r11, [r10 + 64]
  mov [rsp + 16], r11
  mov rdi, rcx
  mov rsi, rdx
  mov rdx, r8
  mov rcx, r9
  mov r8, [r10 + 32]
  mov r9, [r10 + 40]
  call rax
  each_vector restore_vector
  add rsp, 216
  .irp register, r15,r14,r13,r12,rdi,rsi,rbp,rbx
  pop \register
  .endr
  ret
  .size pe_enter, . - pe_enter

  function pe_call_out
  push rbp
  mov rbp, rsp
  sub rsp, 48
  movups xmm0, [rsi + 32]
  movaps [rsp + 32], xmm0
  mov rcx, [rsi]
  mov rdx, [rsi + 8]
  mov r8, [rsi + 16]
  mov r9, [rsi + 24]
  call rdi
.Lreturned:
  nop
  add rsp, 48
  pop rbp
  ret
  .globl pe_call_out_landing
  .hidden pe_call_out_landing
pe_call_out_landing:
  call shim_callback_threw
  int3
  .size pe_call_out, . - pe_call_out

  function shim_gates
  .rept )" AS_TEXT(GATE_COUNT) R"(
0:
  lea r11, [rip + 0b]
  jmp 1f
  .balign 16
  .endr
1:
  lea r10, [rip + .Lreturned]
  cmp r10, [rsp]
  je 2f
  mov r10, [rsp]
  sub r10, [rip + shim_code_start]
  cmp r10, [rip + shim_code_size]
  jae 2f
  lea r10, [rip + shim_gates]
  sub r11, r10
  lea r10, [rip + shim_gate_table]
  jmp [r10 + r11]
2:
  lea rax, [rip + shim_pass_gate]
  jmp pe_enter
  .size shim_gates, . - shim_gates

  .section .rodata.pe_enter_unwind, "a"
  .globl pe_enter_unwind
  .type pe_enter_unwind, @object
  .balign 4
pe_enter_unwind:
  .byte 1, .Lprologue_end - pe_enter, 30, 0
  each_vector describe_vector
  .byte .Lallocated - pe_enter, 1
  .short 216 / 8
  .byte .Lpushed_r15 - pe_enter, 0xF0, .Lpushed_r14 - pe_enter, 0xE0
  .byte .Lpushed_r13 - pe_enter, 0xD0, .Lpushed_r12 - pe_enter, 0xC0
  .byte .Lpushed_rdi - pe_enter, 0x70, .Lpushed_rsi - pe_enter, 0x60
  .byte .Lpushed_rbp - pe_enter, 0x50, .Lpushed_rbx - pe_enter, 0x30
  .size pe_enter_unwind, . - pe_enter_unwind
  .att_syntax
)");

namespace shim {

static_assert(sizeof(Gate) == GATE_BYTES, "A stub's offset is that of its row in the table.");

bool IsOurCode(const void* function) {
  return reinterpret_cast<uintptr_t>(function) - shim_code_start < shim_code_size;
}

ClientCall::ClientCall(TfLiteContext* context) {
  if (context) GateContext(*context);
}

ClientCall::~ClientCall() {}

void GateReportError(TfLiteContext& context) {
  const uintptr_t function = reinterpret_cast<uintptr_t>(context.ReportError);
  context.ReportError =
      reinterpret_cast<decltype(context.ReportError)>(Gated(function, GateKind::kReportsError));
}

void KeepLoaded() {
  constexpr uint32_t kPin = 1, kByAddress = 4;
  windows::Handle module;
  windows::GetModuleHandleExW(kPin | kByAddress, &pe_cookie, &module);
}

}  // namespace shim
