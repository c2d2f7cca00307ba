#include "interpreter.h"

#include "delegate.h"
#include "xnnpack.h"

using shim::FlatVector;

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
  // On aarch64, LiteRT crashes on a shape that is a null pointer, even if it is empty.
  const int* start = rank ? dims : &rank;
  const litert::Vector shape = {start, start + rank, start + rank};
  return guard.Run([&] {
    const auto resize = strict ? litert_subgraph_resize_strictly : litert_subgraph_resize;
    return resize(subgraph(graph), index, &shape);
  });
}

TfLiteStatus TfLiteInterpreter::Apply(TfLiteDelegate* delegate) const {
  if (would_trap_xnnpack && shim::IsOurXnnpack(delegate)) {
    return guard.reporter.Fail("XNNPACK's code for one of your own ops is gone." REGENERATE);
  }
  if (delegate != default_delegate) TF_LITE_ENSURE_STATUS(shim::BorrowDelegate(guard, delegate));
  const TfLiteStatus status = litert_interpreter_delegate(native.pointer, delegate);
  has_delegates |= status == kTfLiteOk;
  return status;
}

// As in stock, it waits for the first allocation, when the shapes and the client's own delegates
// are known. Where it merely does not fit, the builtin kernels run.
TfLiteStatus TfLiteInterpreter::ApplyDefaultDelegate() {
  if (!default_delegate_is_due || litert_subgraph_is_fully_delegated(subgraph(0))) return kTfLiteOk;
  default_delegate_is_due = false;
  default_delegate = shim::NewDefaultXnnpack(contexts[0]);
  if (!default_delegate || Apply(default_delegate) != kTfLiteError) return kTfLiteOk;
  return guard.reporter.Fail("Failed to apply the default XNNPACK delegate.");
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
  has_delegates = false;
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
