// An adapter for each function of our headers, which the link exports in its place. The compiler
// writes it from the function's declaration.
//
// Windows leaves junk above a narrow argument, and passes a struct of more than 8 bytes by its
// address. A caller that gets such a struct gives a place for it, before the other arguments.
#include "memory.h"
#include "system.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

namespace {

template <typename T>
constexpr bool kFitsAWord = sizeof(T) <= sizeof(void*);

template <typename T>
T Argument(void* const& word) {
  static_assert(!__is_floating_point(T), "Windows passes it in another register.");
  T value;
  __builtin_memcpy(&value, kFitsAWord<T> ? &word : word, sizeof value);
  return value;
}

template <typename, size_t... kPlaces>
struct Places {};

template <typename Result, typename... Parameters, size_t... kPlaces>
__attribute__((always_inline)) Result Apply(Result (*function)(Parameters...), void* const* words,
                                            Places<size_t, kPlaces...>) {
  return (void)words, function(Argument<Parameters>(words[kPlaces])...);
}

template <typename Result, typename... Parameters>
__attribute__((always_inline)) auto Adapt(Result (*function)(Parameters...), void* const* words) {
  const __make_integer_seq<Places, size_t, sizeof...(Parameters)> places;
  if constexpr (__is_void(Result)) {
    Apply(function, words, places);
  } else if constexpr (kFitsAWord<Result>) {
    return Apply(function, words, places);
  } else {
    return new (words[0]) Result(Apply(function, words + 1, places));
  }
}

void ReportError(void* const* words, const void* arguments) {
  char text[1024];
  if (!words[1]) return;
  windows::Format(text, sizeof text, static_cast<char*>(words[1]), arguments);
  TfLiteOpaqueContextReportError(static_cast<TfLiteOpaqueContext*>(words[0]), "%s", text);
}

}  // namespace

#define ADAPTED(name) adapted_##name
#define ADAPT(name) \
  auto ADAPTED(name)(windows::Call call) { return Adapt(&name, call.arguments); }

#pragma GCC diagnostic ignored "-Wreturn-type-c-linkage"
extern "C" {
#include "exports.inc"

void ADAPTED(TfLiteOpaqueContextReportError)(windows::Call call) {
  ReportError(call.arguments, call.arguments + 2);
}

void ADAPTED(TfLiteOpaqueContextReportErrorVa)(windows::Call call) {
  ReportError(call.arguments, call.arguments[2]);
}
}
