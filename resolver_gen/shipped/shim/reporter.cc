#include "reporter.h"

#include <stdio.h>
#include <string.h>

#include "crossing.h"
#include "porting.h"

namespace shim {
namespace {

void CallWithNoArguments(ReportFunction function, void* user_data, const char* format, ...) {
  va_list none;
  va_start(none, format);
  CallClient(function, user_data, format, none);
  va_end(none);
}

}  // namespace

int Reporter::Report(const char* format, va_list arguments) {
  if (format == kWhoAreYou) return *va_arg(arguments, Reporter**) = this, 0;
  // LiteRT goes on to advise the Flex delegate, which cannot work with this library.
  static constexpr char kFlex[] = "Select TensorFlow op(s)";
  if (!strncmp(format, kFlex, sizeof kFlex - 1)) {
    format = "Select TensorFlow op(s) cannot run on a slim library. Convert to builtin ops only.";
  }
  // LiteRT goes on to blame an old runtime, which is the wrong advice here.
  static constexpr char kNoKernel[] = "Didn't find op for builtin opcode '%s' version '%d'.";
  if (!strncmp(format, kNoKernel, sizeof kNoKernel - 1)) {
    format = "Didn't find op for builtin opcode '%s' version '%d'." REGENERATE;
  }
  if (!function_) {  // As LiteRT's own reporter prints it, but that one allocates.
    fprintf(stderr, "%s: ", "ERROR");
    const int length = vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    return length;
  }
  // Some bindings mishandle a va_list, so a client gets finished text, escaped to be its own
  // format.
  char text[1024], escaped[2 * sizeof text];
  const int length = vsnprintf(text, sizeof text, format, arguments);
  char* next = escaped;
  for (const char* c = text; length > 0 && *c; *next++ = *c++) {
    if (*c == '%') *next++ = '%';
  }
  *next = '\0';
  LogReported(length > 0 ? text : "");
  const ClientCall call;
  CallWithNoArguments(function_, user_data_, escaped);
  return length;
}

TfLiteStatus Reporter::Fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Report(format, arguments);
  va_end(arguments);
  return kTfLiteError;
}

}  // namespace shim
