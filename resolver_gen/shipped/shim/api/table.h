// What this build holds, as shim/table.py writes it.
#pragma once

#include <stdint.h>

#include "tensorflow/lite/c/common.h"

namespace shim {

// The traits of model/traits.py as bits. Each set of types has a bit per TensorType of the schema.
struct Traits {
  uint32_t types;
  uint32_t weight_types;
  uint32_t output_is_not;  // Of these types.
  uint32_t others;
};

// The bits of `Traits::others`.
enum Trait : uint32_t {
  kHybrid = 1 << 0,
  kPlainFloat = 1 << 1,
  kSparse = 1 << 2,
  kBlockwise = 1 << 3,
  kReducedPrecision = 1 << 4,
  kOutputNotAsInput0 = 1 << 5,  // Those for inputs 1 and 2 follow.
};

struct Op {
  // Besides a place in `build_kernels`, `kernel` may say why there is none.
  static constexpr int32_t kSuppliedElsewhere = -1;  // By XNNPACK or the application.
  static constexpr int32_t kCutFromXnnpack = -2;

  int32_t code;
  uint32_t name;
  int32_t kernel;
  int32_t min_version;
  int32_t max_version;
  int32_t data_input;   // Of an op whose second input is weights; otherwise -1.
  uint32_t can_invoke;  // Without it, the kernel only prepares nodes for XNNPACK.
  Traits left_out;
  // As in model/callees.py. `fields` has a bit for each, and none if the op calls no subgraph.
  struct {
    uint8_t options, kind, fields, are_lists;
  } callees;
};

// Each piece of text is an offset from the start of the table. Lists of names are NUL-separated.
struct Table {
  uint32_t version;
  uint32_t type_names;
  uint32_t other_trait_names;
  uint32_t signatures;  // It ends in an empty name.
  uint32_t float_types;
  uint32_t quantized_types;
  uint32_t trimmed;
  Traits left_out_of_any;
  uint32_t op_count;

  const Op* begin() const { return reinterpret_cast<const Op*>(this + 1); }
  const Op* end() const { return begin() + op_count; }
  const char* text(uint32_t offset) const { return reinterpret_cast<const char*>(this) + offset; }
};

}  // namespace shim

#pragma GCC visibility push(default)
extern "C" {
extern const shim::Table build_table;
extern const TfLiteRegistration* (*const build_kernels[])();
}
#pragma GCC visibility pop
