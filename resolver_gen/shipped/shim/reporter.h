// Sends messages, LiteRT's and our own, to the client's callback or else to standard error.
#pragma once

#include "litert.h"

namespace shim {

using ReportFunction = void (*)(void* user_data, const char* format, va_list arguments);

class Reporter final : public litert::ErrorReporter {
 public:
  // With this very format, a reporter prints nothing, and writes its address to the one argument.
  static constexpr char kWhoAreYou[] = "%p";

  Reporter() = default;
  Reporter(ReportFunction function, void* user_data) : function_(function), user_data_(user_data) {}

  int Report(const char* format, va_list arguments) override;

  // Gives kTfLiteError, for the caller to return.
  __attribute__((format(printf, 2, 3))) TfLiteStatus Fail(const char* format, ...);

  bool has_callback() const { return function_; }

 private:
  ReportFunction function_ = nullptr;
  void* user_data_ = nullptr;
};

#define NO_NNAPI "This library has no NNAPI, so the model runs on the CPU."
#define REGENERATE " Regenerate the library with resolver-gen for this model."

}  // namespace shim
