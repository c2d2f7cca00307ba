// Keeps x18 where LiteRT and the client call each other. A scope holds the client's while LiteRT
// runs.
//
//   client --> guard --> LiteRT --> gate --> client's op --> gate --> context->ResizeTensor
//              notes it             restores it              notes it, and restores it after
#ifdef SHIM_KEEPS_X18
#include "gates/gates.h"

#include <stdarg.h>
#include <stdio.h>

#include "guard.h"

// Each stub passes its own address as a seventh argument.
asm(R"(
  .section .text.shim_gates, "ax"
  .globl shim_gates
  .hidden shim_gates
  .type shim_gates, %function
  .balign 4
shim_gates:
  .rept )" AS_TEXT(GATE_COUNT) R"(
  adr x6, .
  b 1f
  nop
  nop
  .endr
1:
  b shim_pass_gate
  .size shim_gates, . - shim_gates
)");

namespace shim {
namespace {

void (*report_error)(TfLiteContext*, const char*, ...);

// While one lasts, LiteRT's code may be called from the client's.
class LitertCall {
 public:
  LitertCall() : scope_(CurrentScope()) {
    if (scope_ && !scope_->is_in_client) scope_ = nullptr;
    if (!scope_) return;
    outer_ = scope_->reserved_register;
    scope_->reserved_register = own_, scope_->is_in_client = false;
  }

  ~LitertCall() {
    if (scope_) scope_->reserved_register = outer_, scope_->is_in_client = true;
    SetReservedRegister(own_);
  }

  bool is_from_client() const { return scope_; }

 private:
  const uintptr_t own_ = ReservedRegister();
  uintptr_t outer_;
  GuardScope* scope_;
};

// A stub cannot pass on arguments that lie on the stack.
void ReportError(TfLiteContext* context, const char* format, ...) {
  const LitertCall call;
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  __atomic_load_n(&report_error, __ATOMIC_RELAXED)(context, "%s", text);
}

}  // namespace

void GateReportError(TfLiteContext& context) {
  if (context.ReportError == ReportError) return;
  __atomic_store_n(&report_error, context.ReportError, __ATOMIC_RELAXED);
  context.ReportError = ReportError;
}

ClientCall::ClientCall(TfLiteContext* context) : scope_(CurrentScope()) {
  if (scope_ && scope_->is_in_client) scope_ = nullptr;
  if (!scope_) return;
  if (context) GateContext(*context);
  scope_->is_in_client = true;
  SetReservedRegister(scope_->reserved_register);
}

ClientCall::~ClientCall() {
  if (scope_) scope_->is_in_client = false;
}

// No function that is gated takes a float, or more than four arguments.
extern "C" __attribute__((used)) uintptr_t shim_pass_gate(void* a, void* b, void* c, void* d, void*,
                                                          void*, uintptr_t stub) {
  const LitertCall call;
  const Gate& gate = GateAt(stub);
  void* const arguments[] = {a, b, c, d};
  if (call.is_from_client()) return PassFromClient(gate, arguments);
  return reinterpret_cast<uintptr_t (*)(void*, void*, void*, void*)>(gate.function)(a, b, c, d);
}

}  // namespace shim
#endif
