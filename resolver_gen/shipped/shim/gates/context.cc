// The client's calls of LiteRT, through the pointers in a context or in a delegate of ours.
#include "api/interpreter.h"
#include "gates.h"

namespace shim {

Gate shim_gate_table[GATE_COUNT];

namespace {

size_t gate_count;
pthread_mutex_t gates_mutex = PTHREAD_MUTEX_INITIALIZER;

template <typename... Pointers>
void Replace(GateKind kind, Pointers&... pointers) {
  ((pointers = reinterpret_cast<Pointers>(Gated(reinterpret_cast<uintptr_t>(pointers), kind))),
   ...);
}

TfLiteStatus ReplaceNodes(uintptr_t function, void* const* arguments) {
  auto* context = static_cast<TfLiteContext*>(arguments[0]);
  TfLiteRegistration kernel = *static_cast<TfLiteRegistration*>(arguments[1]);
  auto* delegate = static_cast<TfLiteDelegate*>(arguments[3]);
  // LiteRT refuses an opaque delegate's kernel that has no operator, and would free one of ours.
  const bool is_refused = IsOpaque(delegate) && !kernel.registration_external;
  if (!is_refused && !GateCallbacks(kernel, *InterpreterOf(SubgraphOf(context)))) {
    return kTfLiteError;
  }
  return reinterpret_cast<decltype(context->ReplaceNodeSubsetsWithDelegateKernels)>(function)(
      context, kernel, static_cast<TfLiteIntArray*>(arguments[2]), delegate);
}

}  // namespace

__attribute__((noinline)) uintptr_t Gated(uintptr_t function, GateKind kind) {
  const uintptr_t stubs = reinterpret_cast<uintptr_t>(shim_gates);
  if (!function || function - stubs < GATE_COUNT * GATE_BYTES) return function;
#ifdef SHIM_ON_WINDOWS  // A client may have put a function of its own there.
  if (!IsOurCode(reinterpret_cast<void*>(function))) return function;
#endif
  pthread_mutex_lock(&gates_mutex);
  size_t at = 0;
  const Gate* gates = shim_gate_table;
  while (at < gate_count && (gates[at].function != function || gates[at].kind != kind)) ++at;
  if (at == gate_count && at < GATE_COUNT) shim_gate_table[gate_count++] = {function, kind};
  pthread_mutex_unlock(&gates_mutex);
  if (at == GATE_COUNT) Escape("A context has more functions than this library knows of.");
  return stubs + GATE_BYTES * at;
}

// LiteRT sets some of these again before each delegate, so this is done at every crossing.
void GateContext(TfLiteContext& context) {
  Replace(GateKind::kPlain, context.GetExecutionPlan, context.ResizeTensor, context.AddTensors,
          context.GetNodeAndRegistration, context.GetExternalContext, context.SetExternalContext,
          context.PreviewDelegatePartitioning, context.GetModelMetadata,
          context.ReleaseSubgraphContext);
  Replace(GateKind::kTakesRegistration, context.ReplaceNodeSubsetsWithDelegateKernels);
  Replace(GateKind::kGivesContext, context.AcquireSubgraphContext);
  GateReportError(context);
}

void GateDelegate(TfLiteDelegate& delegate) { Replace(GateKind::kPlain, delegate.Prepare); }

uintptr_t PassFromClient(const Gate& gate, void* const* arguments) {
  if (gate.kind == GateKind::kTakesRegistration) return ReplaceNodes(gate.function, arguments);
  const auto function = reinterpret_cast<uintptr_t (*)(void*, void*, void*, void*)>(gate.function);
  const uintptr_t result = function(arguments[0], arguments[1], arguments[2], arguments[3]);
  if (gate.kind == GateKind::kGivesContext && static_cast<int>(result) == kTfLiteOk) {
    GateContext(**static_cast<TfLiteContext**>(arguments[2]));
  }
  return result;
}

}  // namespace shim
