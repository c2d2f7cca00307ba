// Keeps x18 where LiteRT and the client call each other through plain pointers.
//
// Each such pointer is replaced with a gate: a stub that stands for that one function. A scope
// holds the client's x18 while LiteRT runs.
//
//   client --> guard --> LiteRT --> gate --> client's op --> gate --> context->ResizeTensor
//              notes it             restores it              notes it, and restores it after
#include <stdarg.h>
#include <stdio.h>

#include "api/operator.h"
#include "api/xnnpack.h"
#include "bionic.h"
#include "guard.h"

#ifdef SHIM_KEEPS_X18

// Each stub passes its own address as a seventh argument.
extern "C" __attribute__((visibility("hidden"))) void shim_gates();
asm(R"(
  .section .text.shim_gates, "ax"
  .globl shim_gates
  .hidden shim_gates
  .type shim_gates, %function
  .balign 4
shim_gates:
  .rept 256
  adr x6, .
  b 1f
  .endr
1:
  b shim_pass_gate
  .size shim_gates, . - shim_gates
)");

namespace shim {
namespace {

constexpr size_t kGates = 256, kStubBytes = 8;

enum Kind {
  kCallback,          // The client's. It takes a context first,
  kCallbackWithData,  // or second.
  kOfContext,         // LiteRT's.
  kTakesRegistration,
  kGivesContext,
};

struct {
  uintptr_t function;
  Kind kind;
} gates[kGates];
size_t gate_count;
pthread_mutex_t gates_mutex = PTHREAD_MUTEX_INITIALIZER;
void (*report_error)(TfLiteContext*, const char*, ...);

uintptr_t Stub(size_t number) {
  return reinterpret_cast<uintptr_t>(shim_gates) + kStubBytes * number;
}

// Once all are taken, a function is called as it is.
__attribute__((noinline)) uintptr_t Gated(uintptr_t function, Kind kind) {
  if (!function || function - Stub(0) < kGates * kStubBytes) return function;
  pthread_mutex_lock(&gates_mutex);
  size_t at = 0;
  while (at < gate_count && (gates[at].function != function || gates[at].kind != kind)) ++at;
  if (at == gate_count && at < kGates) gates[gate_count++] = {function, kind};
  pthread_mutex_unlock(&gates_mutex);
  return at < kGates ? Stub(at) : function;
}

template <typename... Pointers>
void Gate(Kind kind, Pointers&... pointers) {
  ((pointers = reinterpret_cast<Pointers>(Gated(reinterpret_cast<uintptr_t>(pointers), kind))),
   ...);
}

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

// LiteRT sets some of these again before each delegate, so this is done at every crossing.
void GateContext(TfLiteContext& context) {
  Gate(kOfContext, context.GetExecutionPlan, context.ResizeTensor, context.AddTensors,
       context.GetNodeAndRegistration, context.GetExternalContext, context.SetExternalContext,
       context.PreviewDelegatePartitioning, context.GetModelMetadata,
       context.ReleaseSubgraphContext);
  Gate(kTakesRegistration, context.ReplaceNodeSubsetsWithDelegateKernels);
  Gate(kGivesContext, context.AcquireSubgraphContext);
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

void GateCallbacks(TfLiteRegistration& own) {
  Gate(kCallback, own.init, own.free, own.prepare, own.invoke);
  if (TfLiteOperator* op = own.registration_external) {
    TfLiteOperator::Callbacks &plain = op->plain, &with_data = op->with_data;
    Gate(kCallback, plain.init, plain.free, plain.prepare, plain.invoke);
    Gate(kCallbackWithData, with_data.init, with_data.free, with_data.prepare, with_data.invoke);
  }
}

// No function that is gated takes a float, or more than six arguments.
extern "C" __attribute__((used)) uintptr_t shim_pass_gate(void* a, void* b, void* c, void* d,
                                                          void* e, void* f, uintptr_t stub) {
  const auto [address, kind] = gates[(stub - Stub(0)) / kStubBytes];
  const auto function =
      reinterpret_cast<uintptr_t (*)(void*, void*, void*, void*, void*, void*)>(address);
  if (kind <= kCallbackWithData) {
    const ClientCall call(static_cast<TfLiteContext*>(kind == kCallback ? a : b));
    return function(a, b, c, d, e, f);
  }
  const LitertCall call;
  if (kind == kTakesRegistration && call.is_from_client()) {
    GateCallbacks(*static_cast<TfLiteRegistration*>(b));  // It comes by value, so this is a copy.
  }
  const uintptr_t result = function(a, b, c, d, e, f);
  if (kind == kGivesContext && call.is_from_client() && static_cast<int>(result) == kTfLiteOk) {
    GateContext(**static_cast<TfLiteContext**>(c));
  }
  return result;
}

// A delegate's struct is the client's, and may be read-only. So the calls are diverted instead, of
// the three small functions through which LiteRT calls a delegate.
#define CALLS_A_DELEGATE(symbol)                                                               \
  extern "C" __attribute__((visibility("default"))) TfLiteStatus symbol(                       \
      TfLiteContext*, TfLiteDelegate*, void*, void*);                                          \
  extern "C" TfLiteStatus DIVERTED(symbol)(TfLiteContext * context, TfLiteDelegate * delegate, \
                                           void* third, void* fourth) {                        \
    if (IsOurXnnpack(delegate)) return symbol(context, delegate, third, fourth);               \
    const ClientCall call(context);                                                            \
    return symbol(context, delegate, third, fourth);                                           \
  }

CALLS_A_DELEGATE(_Z29TfLiteDelegatePrepareInternalP13TfLiteContextP14TfLiteDelegate)
CALLS_A_DELEGATE(
    _Z42TfLiteDelegateCopyFromBufferHandleInternalP13TfLiteContextP14TfLiteDelegateiP12TfLiteTensor)
CALLS_A_DELEGATE(_Z38TfLiteDelegateFreeBufferHandleInternalP13TfLiteContextP14TfLiteDelegatePi)

}  // namespace shim

#endif
