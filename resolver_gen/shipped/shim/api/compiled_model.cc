// What a libLiteRt.so has in place of LiteRT 2's own API, which is not served.
//
// From 2.2.0, Kotlin's CompiledModel looks up one table of functions, and aborts if it is missing.
// Its layout changes between releases, but each function in it gives a status or nothing.
#include "reporter.h"

extern "C" int shim_unsupported() {
  constexpr int kLiteRtStatusErrorUnsupported = 5;
  shim::Reporter().Fail(
      "This slim libLiteRt.so serves Interpreter and the TfLite C API. For CompiledModel or the "
      "LiteRt C API, use the stock library.");
  return kLiteRtStatusErrorUnsupported;
}

struct UnsupportedTable {
  int (*functions[256])();  // 2.2.0 has 163.

  constexpr UnsupportedTable() : functions() {
    for (auto& function : functions) function = shim_unsupported;
  }
};

extern "C" const UnsupportedTable shim_unsupported_table = {};
