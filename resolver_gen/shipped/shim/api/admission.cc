// The traits of a node are worked out here as node_traits() in model/traits.py does at build time.
#include "admission.h"

namespace shim {
namespace {

constexpr int kComparedInputs = 3;

// A node's inputs, and then its outputs.
class Operands {
 public:
  Operands(FlatTable node, FlatVector tensors)
      : inputs_(node.Vector(kOperatorInputs)),
        outputs_(node.Vector(kOperatorOutputs)),
        tensors_(tensors),
        has_options_(node.Number<uint8_t>(kOperatorBuiltinOptionsType) |
                     node.Number<uint8_t>(kOperatorBuiltinOptions2Type)) {}

  bool has_options() const { return has_options_; }
  uint32_t input_count() const { return inputs_.size(); }
  uint32_t size() const { return inputs_.size() + outputs_.size(); }

  FlatTable Tensor(uint32_t i) const {
    return Index(i) < 0 ? FlatTable() : tensors_.Table(Index(i));
  }

  // No bit, for an operand that is left out or of a type from the future.
  uint32_t TypeBit(uint32_t i) const {
    const unsigned type = Tensor(i).Number<uint8_t>(kTensorType);
    return Index(i) < 0 || type >= 32 ? 0 : 1u << type;
  }

 private:
  int Index(uint32_t i) const {
    return i < inputs_.size() ? inputs_.Integer(i) : outputs_.Integer(i - inputs_.size());
  }

  FlatVector inputs_, outputs_, tensors_;
  bool has_options_;
};

Traits TraitsOf(const Operands& operands, int data_input) {
  constexpr uint32_t kWeights = 1;
  const bool has_weights = data_input >= 0 && operands.size() > 2;
  Traits traits = {};
  for (uint32_t i = 0; i < operands.size(); ++i) {
    (has_weights && i == kWeights ? traits.weight_types : traits.types) |= operands.TypeBit(i);
    const FlatTable tensor = operands.Tensor(i);
    if (tensor.Find(kTensorSparsity)) traits.others |= kSparse;
    if (tensor.Child(kTensorQuantization).Number<uint8_t>(kQuantizationParametersDetailsType)) {
      traits.others |= kBlockwise;
    }
  }
  if (has_weights) {
    if (operands.TypeBit(data_input) & build_table.float_types) {
      traits.others |= traits.weight_types & build_table.quantized_types ? kHybrid : kPlainFloat;
    }
  } else if (operands.size() > operands.input_count()) {
    const uint32_t output = operands.TypeBit(operands.input_count());
    traits.output_is_not = ~output;
    for (uint32_t i = 0; i < kComparedInputs && i < operands.input_count(); ++i) {
      if (operands.TypeBit(i) != output) traits.others |= kOutputNotAsInput0 << i;
    }
  }
  return traits;
}

// The name for the lowest of some bits.
const char* NameIn(uint32_t list, uint32_t bits) {
  const char* name = build_table.text(list);
  for (; !(bits & 1); bits >>= 1) name += strlen(name) + 1;
  return name;
}

TfLiteStatus RequireKept(const Choice& choice, const Traits& has, const Traits& left_out,
                         Reporter& reporter) {
  const uint32_t types = build_table.type_names;
  const struct {
    uint32_t bits, names;
    const char *before, *after;
  } kinds[] = {
      {has.others & left_out.others, build_table.other_trait_names, "", ""},
      {has.types & left_out.types, types, "", ""},
      {has.weight_types & left_out.weight_types, types, "", " weights"},
      {has.output_is_not & left_out.output_is_not, types, "output not ", ""},
  };
  const char* op = choice.listed ? build_table.text(choice.listed->name) : choice.name;
  for (const auto& kind : kinds) {
    if (!kind.bits) continue;
    return reporter.Fail("Didn't find op '%s' for %s%s%s." REGENERATE, op ? op : "(your own)",
                         kind.before, NameIn(kind.names, kind.bits), kind.after);
  }
  return kTfLiteOk;
}

// LiteRT's integer SVDF takes these two operands for int16 without looking, and overruns the heap.
// Models made for TFLite Micro may have them as int8.
bool OverrunsSvdf(const Choice& choice, const Operands& operands) {
  constexpr uint32_t kData = 0, kTimeWeights = 2, kState = 4, kInt16 = 1 << 7, kInt8 = 1 << 9;
  return choice.code == kTfLiteBuiltinSvdf && choice.source == Choice::kBuild &&
         operands.TypeBit(kData) == kInt8 &&
         (operands.TypeBit(kTimeWeights) | operands.TypeBit(kState)) != kInt16;
}

bool AsksForReducedPrecision(const TfLiteModel& model) {
  const FlatVector entries = model.root().Vector(kModelMetadata);
  for (uint32_t i = 0; i < entries.size(); ++i) {
    if (!strcmp(entries.Table(i).Text(kMetadataName), "reduced_precision_support")) return true;
  }
  return false;
}

// Stops at the first node for which `visit` fails.
template <typename Visit>
TfLiteStatus ForEachNode(const TfLiteModel& model, const List<bool>& reached, List<Choice>& choices,
                         Visit visit) {
  const FlatVector graphs = model.subgraphs();
  for (uint32_t g = 0; g < graphs.size(); ++g) {
    const FlatVector nodes = graphs.Table(g).Vector(kSubGraphOperators);
    const FlatVector tensors = graphs.Table(g).Vector(kSubGraphTensors);
    for (uint32_t n = 0; reached[g] && n < nodes.size(); ++n) {
      const FlatTable node = nodes.Table(n);
      Choice& choice = choices[node.Number<uint32_t>(kOperatorOpcodeIndex)];
      if (visit(choice, Operands(node, tensors)) != kTfLiteOk) return kTfLiteError;
    }
  }
  return kTfLiteOk;
}

}  // namespace

TfLiteStatus Admit(const TfLiteModel& model, const List<bool>& reached, List<Choice>& choices,
                   bool has_delegates, Reporter& reporter) {
  ForEachNode(model, reached, choices, [](Choice& choice, const Operands&) {
    choice.used = true;
    return kTfLiteOk;
  });
  for (const Choice& choice : choices) {
    if (!choice.used || choice.source != Choice::kNone) continue;
    if (!choice.name) return kTfLiteOk;  // The missing op says more than a type would.
    const int kernel = choice.listed ? choice.listed->kernel : 0;
    if (kernel != Op::kSuppliedElsewhere && (!has_delegates || kernel == Op::kCutFromXnnpack)) {
      return reporter.Fail("Didn't find op '%s', version %d." REGENERATE, choice.name,
                           choice.version);
    }
  }
  const uint32_t of_every_node = AsksForReducedPrecision(model) ? kReducedPrecision : Trait{};
  return ForEachNode(model, reached, choices, [&](const Choice& choice, const Operands& operands) {
    if (OverrunsSvdf(choice, operands)) {
      return reporter.Fail("LiteRT's SVDF needs int16 state and time weights. Use TFLite Micro.");
    }
    const Op* op = choice.listed;
    // The code that verifies and parses the options of other builtins is gone.
    if (!op && !choice.name && operands.has_options() && build_table.trimmed) {
      return reporter.Fail("Builtin op %d has options that were cut." REGENERATE, choice.code);
    }
    Traits traits = TraitsOf(operands, op ? op->data_input : -1);
    traits.others |= of_every_node;
    if (op && RequireKept(choice, traits, op->left_out, reporter)) return kTfLiteError;
    return RequireKept(choice, traits, build_table.left_out_of_any, reporter);
  });
}

bool WouldTrapXnnpack(const List<Choice>& choices) {
  for (const Choice& choice : choices) {
    const bool gone = choice.listed ? choice.listed->kernel == Op::kCutFromXnnpack : !choice.name;
    if (choice.used && gone && build_table.trimmed) return true;
  }
  return false;
}

}  // namespace shim
