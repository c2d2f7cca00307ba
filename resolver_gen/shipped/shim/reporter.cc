#include "reporter.h"

#include <string.h>

namespace shim {

int Reporter::Report(const char* format, va_list arguments) {
  // LiteRT goes on to blame an old runtime, which is the wrong advice here.
  static constexpr char kNoKernel[] = "Didn't find op for builtin opcode '%s' version '%d'.";
  if (!strncmp(format, kNoKernel, sizeof kNoKernel - 1)) {
    format = "Didn't find op for builtin opcode '%s' version '%d'." REGENERATE;
  }
  if (!function_) return litert_default_reporter()->Report(format, arguments);
  function_(user_data_, format, arguments);
  return 0;
}

TfLiteStatus Reporter::Fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Report(format, arguments);
  va_end(arguments);
  return kTfLiteError;
}

}  // namespace shim
