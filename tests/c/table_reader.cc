// Prints the table on standard input, as the shim's own declarations read it.
#include <stdio.h>
#include <string.h>

#include "api/table.h"

using shim::Traits;

alignas(8) static char bytes[1 << 16];
static const shim::Table& table = *reinterpret_cast<const shim::Table*>(bytes);

static void PrintNames(const char* before, uint32_t list, uint32_t bits, const char* after) {
  for (const char* name = table.text(list); bits; bits >>= 1, name += strlen(name) + 1) {
    if (bits & 1) printf(",%s%s%s", before, name, after);
  }
}

static void Print(const Traits& traits) {
  PrintNames("", table.type_names, traits.types, "");
  PrintNames("", table.type_names, traits.weight_types, " weights");
  PrintNames("output not ", table.type_names, traits.output_is_not, "");
  PrintNames("", table.other_trait_names, traits.others, "");
  puts("");
}

int main() {
  if (!fread(bytes, 1, sizeof bytes, stdin)) return 1;
  printf("%s,%u", table.text(table.version), table.trimmed), Print(table.left_out_of_any);
  puts(table.text(table.signatures));
  printf("float"), Print({table.float_types, 0, 0, 0});
  printf("quantized"), Print({table.quantized_types, 0, 0, 0});
  using namespace shim;
  for (uint32_t bit = 0; bit < 8; ++bit) {
    const uint32_t traits[] = {kHybrid,
                               kPlainFloat,
                               kSparse,
                               kBlockwise,
                               kReducedPrecision,
                               kOutputNotAsInput0,
                               kOutputNotAsInput0 << 1,
                               kOutputNotAsInput0 << 2};
    printf("trait"), Print({0, 0, 0, traits[bit]});
  }
  for (const Op& op : table) {
    const char* kernel = op.kernel == Op::kSuppliedElsewhere ? "elsewhere"
                         : op.kernel == Op::kCutFromXnnpack  ? "cut"
                         : op.kernel                         ? "later"
                                                             : "first";
    printf("%d,%s,%s,%d,%d,%d,%u", op.code, table.text(op.name), kernel, op.min_version,
           op.max_version, op.data_input, op.can_invoke);
    printf(",%d %d %d %d", op.callees.options, op.callees.kind, op.callees.fields,
           op.callees.are_lists);
    Print(op.left_out);
  }
}
