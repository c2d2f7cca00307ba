// Opaque delegates, and the functions of a context that only a delegate calls.
#include "interpreter.h"
#include "opaque.h"
#include "operator.h"
#include "porting.h"

using shim::Plain;

namespace shim {

// Describes the nodes whose kernel is a plain TfLiteRegistration.
struct DescribedOp {
  TfLiteOperator op;
  DescribedOp* next;
};

}  // namespace shim

namespace {

struct OpaqueDelegate {
  TfLiteDelegate delegate;
  TfLiteOpaqueDelegateBuilder builder;
};

// As upstream, the nodes of one op and version share an operator, which lasts as the interpreter.
TfLiteOperator* Describe(TfLiteContext* context, const TfLiteRegistration& kernel, int node) {
  TfLiteInterpreter* interpreter = shim::InterpreterOf(shim::SubgraphOf(context));
  shim::DescribedOp** link = &interpreter->described_ops;
  for (; *link; link = &(*link)->next) {
    TfLiteOperator& op = (*link)->op;
    if (op.builtin_code == kernel.builtin_code && op.custom_name == kernel.custom_name &&
        op.version == kernel.version) {
      return &op;
    }
  }
  *link = static_cast<shim::DescribedOp*>(interpreter->Keep(sizeof **link));
  if (!*link) return nullptr;
  TfLiteOperator& op = (*link)->op;
  op.builtin_code = kernel.builtin_code;
  op.custom_name = kernel.custom_name;
  op.version = kernel.version;
  op.node_index = node;
  return &op;
}

}  // namespace

TfLiteDelegate TfLiteDelegateCreate() { return {}; }

TfLiteOpaqueDelegate* TfLiteOpaqueDelegateCreate(const TfLiteOpaqueDelegateBuilder* builder) {
  OpaqueDelegate* self = builder ? shim::New<OpaqueDelegate>() : nullptr;
  if (!self) return nullptr;
  self->builder = *builder;
  self->delegate.opaque_delegate_builder = &self->builder;
  return &self->delegate;
}

void TfLiteOpaqueDelegateDelete(TfLiteOpaqueDelegate* delegate) {
  shim::Delete(reinterpret_cast<OpaqueDelegate*>(delegate));
}

void* TfLiteOpaqueDelegateGetData(const TfLiteOpaqueDelegate* delegate) {
  if (!delegate) return nullptr;
  return delegate->opaque_delegate_builder ? delegate->opaque_delegate_builder->data
                                           : delegate->data_;
}

TfLiteStatus TfLiteOpaqueContextGetExecutionPlan(TfLiteOpaqueContext* context,
                                                 TfLiteIntArray** plan) {
  return context && plan ? Plain(context)->GetExecutionPlan(Plain(context), plan) : kTfLiteError;
}

TfLiteStatus TfLiteOpaqueContextGetNodeAndRegistration(TfLiteOpaqueContext* opaque, int index,
                                                       TfLiteOpaqueNode** node,
                                                       TfLiteOperator** op) {
  if (!opaque || !node || !op) return kTfLiteError;
  TfLiteContext* context = Plain(opaque);
  TfLiteRegistration* kernel;
  TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(
      context, index, reinterpret_cast<TfLiteNode**>(node), &kernel));
  *op = kernel->registration_external;
  if (!*op) *op = Describe(context, *kernel, index);
  return *op ? kTfLiteOk : kTfLiteError;
}

TfLiteStatus TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(
    TfLiteOpaqueContext* context, TfLiteOperator* op, const TfLiteIntArray* nodes,
    TfLiteOpaqueDelegate* delegate) {
  if (!context || !op || !nodes || !delegate) return kTfLiteError;
  TfLiteRegistration kernel = {};
  kernel.registration_external = op;
  return Plain(context)->ReplaceNodeSubsetsWithDelegateKernels(Plain(context), kernel, nodes,
                                                               delegate);
}

// As upstream's, these two also work outside a delegate's `Prepare`, where the context's own
// refuse.
TfLiteStatus TfLiteOpaqueContextAcquireSubgraphContext(TfLiteOpaqueContext* context, int graph,
                                                       TfLiteOpaqueContext** acquired) {
  if (!context || !acquired) return kTfLiteError;
  const shim::KeptRegister kept;
  auto** plain = reinterpret_cast<TfLiteContext**>(acquired);
  TF_LITE_ENSURE_STATUS(litert_context_acquire(Plain(context), graph, plain));
  shim::GateContext(**plain);
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueContextReleaseSubgraphContext(TfLiteOpaqueContext* context, int graph) {
  const shim::KeptRegister kept;
  return context ? litert_context_release(Plain(context), graph) : kTfLiteError;
}

TfLiteStatus TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(TfLiteOpaqueContext* context,
                                                                  int graph) {
  TfLiteInterpreter* interpreter =
      context ? shim::InterpreterOf(shim::SubgraphOf(Plain(context))) : nullptr;
  if (!interpreter || graph <= 0 || static_cast<size_t>(graph) >= interpreter->graphs.size()) {
    return kTfLiteError;
  }
  interpreter->graphs[graph].is_skippable = interpreter->has_marked_a_subgraph = true;
  return kTfLiteOk;
}

// LiteRT's library cannot set its own mark, so ours is honoured where it delegates each subgraph.
extern "C" TfLiteStatus DIVERTED(_ZN6tflite8Subgraph23ModifyGraphWithDelegateEP14TfLiteDelegate)(
    litert::Subgraph* subgraph, TfLiteDelegate* delegate) {
  const TfLiteInterpreter* interpreter = shim::InterpreterOf(subgraph);
  for (size_t graph = 0; interpreter->has_marked_a_subgraph && graph < interpreter->graphs.size();
       ++graph) {
    if (interpreter->graphs[graph].is_skippable && interpreter->subgraph(graph) == subgraph)
      return kTfLiteOk;
  }
  return litert_subgraph_delegate(subgraph, delegate);
}
