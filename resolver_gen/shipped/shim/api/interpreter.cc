#include "interpreter.h"

using shim::FlatVector;

// All that a subgraph holds of the shim's is its reporter.
TfLiteInterpreter* shim::InterpreterOf(litert::Subgraph* subgraph) {
  const KeptRegister kept;
  Reporter* reporter;
  litert_subgraph_report(subgraph, Reporter::kWhoAreYou, &reporter);
  return reinterpret_cast<TfLiteInterpreter*>(reporter);
}

shim::Owner shim::OwnerOf(TfLiteContext* context) {
  TfLiteInterpreter* interpreter = InterpreterOf(SubgraphOf(context));
  const KeptRegister kept;
  // An op's `init` runs before the interpreter has its list of contexts, so LiteRT is asked.
  int graph = 0;
  for (TfLiteContext* found; graph + 1 < static_cast<int>(interpreter->graphs.size()); ++graph) {
    found = static_cast<size_t>(graph) < interpreter->contexts.size() ? interpreter->contexts[graph]
                                                                      : nullptr;
    if (!found && litert_context_acquire(context, graph, &found) == kTfLiteOk)
      litert_context_release(context, graph);
    if (found == context) break;
  }
  return {interpreter, graph};
}

void* TfLiteInterpreter::Keep(size_t bytes) {
  void* block = calloc(1, bytes);
  if (kept.Add(block)) return block;
  free(block);
  return nullptr;
}

TfLiteTensor* TfLiteInterpreter::Tensor(int graph, int index) const {
  const TfLiteContext* context = contexts[graph];
  return static_cast<size_t>(index) < context->tensors_size ? &context->tensors[index] : nullptr;
}

TfLiteStatus TfLiteInterpreter::Resize(int graph, int index, const int* dims, int rank,
                                       bool strict) {
  const TfLiteTensor* tensor = Tensor(graph, index);
  if (!tensor) return guard.reporter.Fail("The model has no such input.");
  if (rank < 0 || (rank && !dims)) return guard.reporter.Fail("The shape is missing.");
  for (int axis = 0; axis < rank; ++axis) {
    if (dims[axis] < 0) return guard.reporter.Fail("Axis %d has a negative length.", axis);
  }
  if (!TfLiteIntArrayEqualsArray(tensor->dims, rank, dims)) {
    graphs[graph].is_due_a_second_look = any_is_due_a_second_look = true;
  }
  // On aarch64, LiteRT crashes on a shape that is a null pointer, even if it is empty.
  const int* start = rank ? dims : &rank;
  const litert::Vector shape = {start, start + rank, start + rank};
  return guard.Run([&] {
    const auto resize = strict ? litert_subgraph_resize_strictly : litert_subgraph_resize;
    return resize(subgraph(graph), index, &shape);
  });
}

const TfLiteIntArray* TfLiteInterpreter::Plan(int graph) const {
  TfLiteContext* context;
  TfLiteIntArray* plan = nullptr;
  if (litert_context_acquire(contexts[0], graph, &context) != kTfLiteOk) return nullptr;
  context->GetExecutionPlan(context, &plan);  // Only a context that is acquired gives it.
  litert_context_release(contexts[0], graph);
  return plan;
}

const TfLiteRegistration* TfLiteInterpreter::FindNode(int graph, shim::NodeTest test) const {
  const TfLiteIntArray* plan = Plan(graph);
  for (int i = 0; plan && i < plan->size; ++i) {
    TfLiteNode* node;
    TfLiteRegistration* kernel;
    if (litert_context_node(contexts[graph], plan->data[i], &node, &kernel) != kTfLiteOk) break;
    if (test(*node, *kernel)) return kernel;
  }
  return nullptr;
}

TfLiteStatus TfLiteInterpreter::CancelBy(bool* flag) const {
  for (size_t graph = 0; graph < contexts.size(); ++graph) {
    litert_subgraph_set_cancellation(subgraph(graph), flag, [](void* flag) {
      return __atomic_load_n(static_cast<bool*>(flag), __ATOMIC_RELAXED);
    });
  }
  return kTfLiteOk;
}

TfLiteStatus TfLiteInterpreter::Allocate(int graph) {
  return guard.Run([&] {
    // Another subgraph may be fine although the primary one cannot be prepared yet.
    if (ApplyDefaultDelegate() != kTfLiteOk && graph == 0) return kTfLiteError;
    if (any_is_due_a_second_look) DelegateStrandedNodes(graph);
    return litert_subgraph_allocate(subgraph(graph));
  });
}

// Like stock's Python interpreter, this leaves the CPU's handling of denormals as it finds it.
TfLiteStatus TfLiteInterpreter::InvokeOnce(int graph) {
  const TfLiteStatus status = litert_subgraph_invoke(subgraph(graph));
  if (status != kTfLiteOk) {
    return __atomic_load_n(&cancelled, __ATOMIC_RELAXED) ? kTfLiteCancelled : status;
  }
  const FlatVector outputs = indices(shim::kSubGraphOutputs, graph);
  for (uint32_t i = 0; i < outputs.size(); ++i) {
    const TfLiteTensor* output = Tensor(graph, outputs.Integer(i));
    if (output && output->data_is_stale && (graph || !outputs_may_stay_in_delegate)) {
      TF_LITE_ENSURE_STATUS(litert_subgraph_make_readable(subgraph(graph), outputs.Integer(i)));
    }
  }
  return kTfLiteOk;
}

// Removing the delegates plans the arena again, so the inputs are saved across it.
TfLiteStatus TfLiteInterpreter::InvokeWithoutDelegates() {
  guard.reporter.Fail("Invoke() failed in the presence of delegation. Retrying without.");
  const FlatVector inputs = indices(shim::kSubGraphInputs);
  shim::List<char> saved;
  for (uint32_t i = 0; i < inputs.size(); ++i) {
    const TfLiteTensor* input = Tensor(0, inputs.Integer(i));
    if (!input || (input->bytes && !input->data.raw)) return kTfLiteError;
    TF_LITE_ENSURE_STATUS(litert_subgraph_make_readable(subgraph(0), inputs.Integer(i)));
    for (size_t at = 0; at < input->bytes; ++at) {
      if (!saved.Add(input->data.raw[at])) return kTfLiteError;
    }
  }
  has_delegates = has_client_delegates = false;
  for (size_t graph = 0; graph < contexts.size(); ++graph) {
    TF_LITE_ENSURE_STATUS(litert_subgraph_remove_delegates(subgraph(graph)));
  }
  const char* next = saved.begin();
  for (uint32_t i = 0; i < inputs.size(); ++i) {
    const TfLiteTensor* input = Tensor(0, inputs.Integer(i));
    if (input->bytes) memcpy(input->data.raw, next, input->bytes);
    next += input->bytes;
  }
  TF_LITE_ENSURE_STATUS(InvokeOnce(0));
  return kTfLiteDelegateError;  // Upstream's way to say that the fallback worked.
}

TfLiteStatus TfLiteInterpreter::Invoke(int graph) {
  __atomic_store_n(&cancelled, false, __ATOMIC_RELAXED);
  return guard.Run([&] {
    const TfLiteStatus status = InvokeOnce(graph);
    const bool failed = status != kTfLiteOk && status != kTfLiteCancelled;
    const bool may_retry = delegate_fallback && has_delegates && graph == 0;
    return failed && may_retry ? InvokeWithoutDelegates() : status;
  });
}
