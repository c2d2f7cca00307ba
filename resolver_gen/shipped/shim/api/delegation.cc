// Applies delegates to an interpreter, and sees to it that XNNPACK still runs after one has failed.
#include "delegate.h"
#include "interpreter.h"
#include "resolver.h"
#include "xnnpack.h"

namespace {

bool IsDelegated(const TfLiteNode& node, const TfLiteRegistration&) { return node.delegate; }

// With --no-fallback, such a node has nothing to run on.
bool IsStranded(const TfLiteNode&, const TfLiteRegistration& kernel) {
  return kernel.invoke == shim::RefuseToInvoke;
}

// LiteRT leaves a removed delegate's claim on its outputs, and then refuses them to the next one.
// Gives whether the subgraph has no delegate.
bool DropStaleClaims(const TfLiteInterpreter& interpreter, int graph) {
  if (interpreter.FindNode(graph, IsDelegated)) return false;
  for (int index = 0; TfLiteTensor* tensor = interpreter.Tensor(graph, index); ++index) {
    if (tensor->buffer_handle == kTfLiteNullBufferHandle) tensor->delegate = nullptr;
  }
  return true;
}

}  // namespace

TfLiteStatus TfLiteInterpreter::Apply(TfLiteDelegate* delegate) {
  if (would_trap_xnnpack && shim::IsOurXnnpack(delegate)) {
    return guard.reporter.Fail("XNNPACK's code for one of your own ops is gone." REGENERATE);
  }
  const bool is_clients = !default_delegate || delegate != default_delegate;
  if (is_clients) TF_LITE_ENSURE_STATUS(shim::BorrowDelegate(guard, delegate));
  if (has_tried_a_delegate) {
    bool all_are_removed = true;
    for (size_t graph = 0; graph < graphs.size(); ++graph)
      all_are_removed &= DropStaleClaims(*this, graph);
    for (shim::Graph& graph : graphs) graph.is_skippable &= !all_are_removed;
  }
  has_tried_a_delegate = true;
  const TfLiteStatus status = litert_interpreter_delegate(native.pointer, delegate);
  has_delegates |= status == kTfLiteOk;
  has_client_delegates |= status == kTfLiteOk && is_clients;
  if (status == kTfLiteDelegateError) {  // LiteRT has removed every delegate, XNNPACK too.
    has_client_delegates = false;
    default_delegate_is_due |= is_clients && default_delegate;
  }
  if (status != kTfLiteOk) {
    for (shim::Graph& graph : graphs) graph.is_due_a_second_look = any_is_due_a_second_look = true;
  }
  return status;
}

// As in stock, it waits for the first allocation, when the shapes and the client's own delegates
// are known. Where it merely does not fit, the builtin kernels run.
TfLiteStatus TfLiteInterpreter::ApplyDefaultDelegate() {
  if (!default_delegate_is_due || litert_subgraph_is_fully_delegated(subgraph(0))) return kTfLiteOk;
  default_delegate_is_due = false;
  if (!default_delegate) default_delegate = shim::NewDefaultXnnpack(contexts[0]);
  if (!default_delegate || Apply(default_delegate) != kTfLiteError) return kTfLiteOk;
  return guard.reporter.Fail("Failed to apply the default XNNPACK delegate.");
}

// Stock asks XNNPACK once, and runs builtin kernels for good if the first shapes were odd. Where
// those kernels are gone, XNNPACK is asked again. What fails here fails the allocation too.
void TfLiteInterpreter::DelegateStrandedNodes(int allocated_graph) {
  // The client may hold pointers into the main subgraph while it runs a signature.
  for (size_t graph = allocated_graph ? 1 : 0; graph < graphs.size(); ++graph) {
    shim::Graph& state = graphs[graph];
    const bool is_due = state.is_due_a_second_look && !state.is_skippable;
    state.is_due_a_second_look = false;
    if (!is_due || !FindNode(graph, IsStranded)) continue;
    if (has_client_delegates) {  // The next allocation applies them all again, in their order.
      litert_subgraph_undo_delegates(subgraph(graph));
    } else if (default_delegate) {
      litert_subgraph_remove_delegates(subgraph(graph));
      DropStaleClaims(*this, graph);
      litert_subgraph_delegate(subgraph(graph), default_delegate);
    }
  }
  any_is_due_a_second_look = graphs[0].is_due_a_second_look && default_delegate;
}
