// An interpreter, and what both it and a signature runner do with one subgraph.
#pragma once

#include "guard.h"
#include "memory.h"
#include "model.h"

namespace shim {

struct DescribedOp;

// What the shim knows of a subgraph besides its context.
struct Graph {
  bool is_due_a_second_look;  // Its shapes have changed, or the default delegate has failed.
  bool is_skippable;          // A delegate runs it as part of another subgraph.
  TfLiteIntArray* variables;  // Null until a client asks.
};

// A subgraph's interpreter, and its index there.
struct Owner {
  TfLiteInterpreter* interpreter;
  int graph;
};

inline litert::Subgraph* SubgraphOf(const TfLiteContext* context) {
  return static_cast<litert::Subgraph*>(context->impl_);
}

TfLiteInterpreter* InterpreterOf(litert::Subgraph*);
Owner OwnerOf(TfLiteContext*);

using NodeTest = bool (*)(const TfLiteNode&, const TfLiteRegistration&);

}  // namespace shim

struct TfLiteInterpreter {
  mutable shim::Guard guard;  // It comes first, so that its reporter leads to the interpreter.
  const TfLiteModel* model = nullptr;
  litert::OwnedModel native_model;
  litert::OwnedInterpreter native;
  shim::List<TfLiteContext*> contexts;  // One per subgraph.
  shim::List<shim::Graph> graphs;
  shim::DescribedOp* described_ops = nullptr;
  shim::List<void*> kept;

  TfLiteDelegate* default_delegate = nullptr;
  bool default_delegate_is_due = false;
  bool would_trap_xnnpack = false;
  bool has_delegates = false;
  bool has_client_delegates = false;
  bool has_tried_a_delegate = false;
  bool has_marked_a_subgraph = false;
  bool any_is_due_a_second_look = false;
  bool delegate_fallback = false;
  bool cancellable = false;
  mutable bool cancelled = false;
  mutable bool outputs_may_stay_in_delegate = false;

  ~TfLiteInterpreter() {
    for (void* block : kept) free(block);
  }

  litert::Subgraph* subgraph(int graph) const { return shim::SubgraphOf(contexts[graph]); }
  shim::FlatTable outline(int graph) const {
    return model->outline().Vector(shim::kModelSubgraphs).Table(graph);
  }
  // `ends` is kSubGraphInputs or kSubGraphOutputs.
  shim::FlatVector indices(shim::Field ends, int graph = 0) const {
    return outline(graph).Vector(ends);
  }

  TfLiteTensor* Tensor(int graph, int index) const;
  // Gives zeros that last as long as the interpreter, or null.
  void* Keep(size_t bytes);
  TfLiteStatus Resize(int graph, int index, const int* dims, int rank, bool strict);
  TfLiteStatus Allocate(int graph);
  TfLiteStatus Invoke(int graph);

  // These run within a guard.
  // The nodes that are due to run. The list lasts until the next call.
  const TfLiteIntArray* Plan(int graph) const;
  // The kernel of the first of them that passes the test, or null.
  const TfLiteRegistration* FindNode(int graph, shim::NodeTest) const;
  TfLiteStatus Apply(TfLiteDelegate*);
  TfLiteStatus ApplyDefaultDelegate();
  void DelegateStrandedNodes(int allocated_graph);
  TfLiteStatus CancelBy(bool* flag) const;
  TfLiteStatus InvokeOnce(int graph);
  TfLiteStatus InvokeWithoutDelegates();
};
