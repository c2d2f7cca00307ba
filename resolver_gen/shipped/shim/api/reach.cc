#include "reach.h"

namespace shim {
namespace {

constexpr char kLeftOut[] = "LeftOut";

bool IsKept(const char* key) {
  for (const char* kept = build_table.text(build_table.signatures); *kept;
       kept += strlen(kept) + 1) {
    if (!strcmp(kept, key)) return true;
  }
  return false;
}

// The options of an op that is not in the build have not been verified, and its node is refused.
bool AddCallees(FlatTable node, const Op* op, List<int>& pending) {
  if (!op || !op->callees.fields) return true;
  const auto [options, kind, fields, are_lists] = op->callees;
  if (node.Number<uint8_t>(Field(options - 1)) != kind || !node.Find(Field(options))) return true;
  for (int field = 0; fields >> field; ++field) {
    if (!(fields >> field & 1)) continue;
    const FlatTable table = node.Child(Field(options));
    const FlatVector list = are_lists ? table.Vector(Field(field)) : FlatVector(nullptr);
    for (uint32_t i = 0; i < (are_lists ? list.size() : 1); ++i) {
      if (!pending.Add(are_lists ? list.Integer(i) : table.Number<int>(Field(field)))) return false;
    }
  }
  return true;
}

}  // namespace

bool FindReached(const TfLiteModel& model, const List<Choice>& choices, List<bool>& reached) {
  const FlatVector graphs = model.subgraphs(), signatures = model.signatures();
  List<int> pending;
  for (uint32_t i = 0; i < signatures.size(); ++i) {
    const FlatTable signature = signatures.Table(i);
    if (!IsKept(signature.Text(kSignatureDefSignatureKey))) continue;
    if (!pending.Add(signature.Number<int>(kSignatureDefSubgraphIndex))) return false;
  }
  for (uint32_t graph = 0; graph < graphs.size(); ++graph) {
    if (!reached.Add(!pending.size())) return false;
  }
  for (size_t next = 0; next < pending.size(); ++next) {
    const uint32_t graph = pending[next];
    if (graph >= graphs.size() || reached[graph]) continue;
    reached[graph] = true;
    const FlatVector nodes = graphs.Table(graph).Vector(kSubGraphOperators);
    for (uint32_t i = 0; i < nodes.size(); ++i) {
      const FlatTable node = nodes.Table(i);
      const Op* op = choices[node.Number<uint32_t>(kOperatorOpcodeIndex)].listed;
      if (!AddCallees(node, op, pending)) return false;
    }
  }
  return true;
}

void BlankUnused(List<Choice>& choices) {
  for (Choice& choice : choices) {
    if (choice.used) continue;
    choice.source = Choice::kClient;
    choice.registration = {};
    choice.registration.builtin_code = kTfLiteBuiltinCustom;
    choice.registration.custom_name = kLeftOut;
  }
}

// Only a delegate may replace nodes. The new one is then disowned, so that nothing undoes it.
TfLiteStatus LeaveOut(const TfLiteInterpreter& interpreter, int graph) {
  TfLiteRegistration refusal = {};
  refusal.custom_name = kLeftOut;
  refusal.invoke = [](TfLiteContext* context, TfLiteNode*) {
    context->ReportError(context,
                         "This build leaves that part of the model out. Regenerate it with "
                         "resolver-gen, with that --signature too.");
    return kTfLiteError;
  };
  static TfLiteDelegate delegate;
  TfLiteContext *const primary = interpreter.contexts[0], *context;
  TfLiteIntArray* plan;
  TF_LITE_ENSURE_STATUS(litert_context_acquire(primary, graph, &context));
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  TF_LITE_ENSURE_STATUS(
      context->ReplaceNodeSubsetsWithDelegateKernels(context, refusal, plan, &delegate));
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  for (int i = 0; i < plan->size; ++i) {
    TfLiteNode* node;
    TfLiteRegistration* own;
    TF_LITE_ENSURE_STATUS(context->GetNodeAndRegistration(context, plan->data[i], &node, &own));
    node->delegate = nullptr;
    own->builtin_code = kTfLiteBuiltinCustom;
  }
  for (size_t i = 0; i < context->tensors_size; ++i) context->tensors[i].delegate = nullptr;
  return litert_context_release(primary, graph);
}

}  // namespace shim
