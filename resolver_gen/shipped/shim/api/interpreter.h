// An interpreter, and what both it and a signature runner do with one subgraph.
#pragma once

#include "guard.h"
#include "memory.h"
#include "model.h"

struct TfLiteInterpreter {
  const TfLiteModel* model = nullptr;
  mutable shim::Guard guard;
  litert::OwnedModel native_model;
  litert::OwnedInterpreter native;
  shim::List<TfLiteContext*> contexts;  // One per subgraph.

  TfLiteDelegate* default_delegate = nullptr;
  bool default_delegate_is_due = false;
  bool would_trap_xnnpack = false;
  mutable bool has_delegates = false;
  bool delegate_fallback = false;
  bool cancellable = false;
  mutable bool cancelled = false;
  mutable bool outputs_may_stay_in_delegate = false;

  litert::Subgraph* subgraph(int graph) const {
    return static_cast<litert::Subgraph*>(contexts[graph]->impl_);
  }
  shim::FlatTable outline(int graph) const {
    return model->outline().Vector(shim::kModelSubgraphs).Table(graph);
  }
  // `ends` is kSubGraphInputs or kSubGraphOutputs.
  shim::FlatVector indices(shim::Field ends, int graph = 0) const {
    return outline(graph).Vector(ends);
  }

  TfLiteTensor* Tensor(int graph, int index) const;
  TfLiteStatus Resize(int graph, int index, const int* dims, int rank, bool strict);
  TfLiteStatus Allocate(int graph);
  TfLiteStatus Invoke(int graph);

  // These run within a guard.
  TfLiteStatus Apply(TfLiteDelegate*) const;
  TfLiteStatus ApplyDefaultDelegate();
  TfLiteStatus CancelBy(bool* flag) const;
  TfLiteStatus InvokeOnce(int graph);
  TfLiteStatus InvokeWithoutDelegates();
};
