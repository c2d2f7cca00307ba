#include "options.h"

using Options = TfLiteInterpreterOptions;
using shim::Callbacks;

namespace {

void AddOp(Options* options, shim::OwnOp op) {
  const bool named = op.name;
  if (named) op.name = strdup(op.name);
  if ((named && !op.name) || !options->ops.Add(op)) {
    free(op.name);
    options->incomplete = true;
  }
}

void AddRegistration(Options* options, int code, const char* name,
                     const TfLiteRegistration* registration, int min_version, int max_version) {
  if (!options) return;
  if (!registration) return;  // Upstream passes over it too.
  AddOp(options, {code, const_cast<char*>(name), min_version, max_version, *registration, nullptr});
}

template <typename Builtin, typename Custom>
void SetRegistrationCallbacks(Options* options, Builtin builtin, Custom custom, size_t size,
                              void* user_data) {
  if (!options) return;
  options->callbacks = {};
  options->callbacks.builtin_registration = reinterpret_cast<Callbacks::FindBuiltin>(builtin);
  options->callbacks.custom_registration = reinterpret_cast<Callbacks::FindCustom>(custom);
  options->callbacks.registration_size = size;
  options->callbacks.user_data = user_data;
}

}  // namespace

Options* TfLiteInterpreterOptionsCreate() { return shim::New<Options>(); }

void TfLiteInterpreterOptionsDelete(Options* options) { shim::Delete(options); }

Options* TfLiteInterpreterOptionsCopy(const Options* from) {
  Options* copy = from ? shim::New<Options>() : nullptr;
  if (!copy) return nullptr;
  static_cast<shim::Settings&>(*copy) = *from;
  for (TfLiteDelegate* delegate : from->delegates) {
    TfLiteInterpreterOptionsAddDelegate(copy, delegate);
  }
  for (const shim::OwnOp& op : from->ops) AddOp(copy, op);
  return copy;
}

void TfLiteInterpreterOptionsSetNumThreads(Options* options, int32_t threads) {
  if (options) options->threads = threads;
}

void TfLiteInterpreterOptionsAddDelegate(Options* options, TfLiteOpaqueDelegate* delegate) {
  if (options && !options->delegates.Add(delegate)) options->incomplete = true;
}

void TfLiteInterpreterOptionsSetErrorReporter(Options* options, shim::ReportFunction report,
                                              void* user_data) {
  if (options) options->reporter = shim::Reporter(report, user_data);
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(Options* options, bool enable) {
  if (!options) return kTfLiteError;
  if (enable && !litert_subgraph_set_cancellation) {
    return options->reporter.Fail("This LiteRT release cannot cancel. Build from a newer one.");
  }
  options->cancellable = enable;
  return kTfLiteOk;
}

void TfLiteInterpreterOptionsSetEnableDelegateFallback(Options* options, bool enable) {
  if (options) options->delegate_fallback = enable;
}

void TfLiteInterpreterOptionsSetUseNNAPI(Options* options, bool enable) {
  if (options) options->wants_nnapi = enable;
}

void TfLiteInterpreterOptionsSetTelemetryProfiler(Options* options,
                                                  TfLiteTelemetryProfilerStruct* profiler) {
  if (options) options->wants_telemetry = profiler;
}

void TfLiteInterpreterOptionsAddOperator(Options* options, TfLiteOperator* op) {
  if (!options) return;
  if (op) return AddOp(options, {0, nullptr, 0, 0, {}, op});
  options->incomplete = true;
}

void TfLiteInterpreterOptionsAddRegistrationExternal(Options* options, TfLiteOperator* op) {
  TfLiteInterpreterOptionsAddOperator(options, op);
}

void TfLiteInterpreterOptionsAddBuiltinOp(Options* options, TfLiteBuiltinOperator code,
                                          const TfLiteRegistration* registration,
                                          int32_t min_version, int32_t max_version) {
  AddRegistration(options, code, nullptr, registration, min_version, max_version);
}

void TfLiteInterpreterOptionsAddCustomOp(Options* options, const char* name,
                                         const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t max_version) {
  if (options && !name) options->incomplete = true;
  if (name) {
    AddRegistration(options, kTfLiteBuiltinCustom, name, registration, min_version, max_version);
  }
}

#define DEFINE_SET_OP_RESOLVER(name, Registration)                                               \
  void name(Options* options, const Registration* (*builtin)(void*, TfLiteBuiltinOperator, int), \
            const Registration* (*custom)(void*, const char*, int), void* user_data) {           \
    SetRegistrationCallbacks(options, builtin, custom, sizeof(Registration), user_data);         \
  }
DEFINE_SET_OP_RESOLVER(TfLiteInterpreterOptionsSetOpResolver, TfLiteRegistration)
DEFINE_SET_OP_RESOLVER(TfLiteInterpreterOptionsSetOpResolverV1, TfLiteRegistration_V1)
DEFINE_SET_OP_RESOLVER(TfLiteInterpreterOptionsSetOpResolverV2, TfLiteRegistration_V2)
DEFINE_SET_OP_RESOLVER(TfLiteInterpreterOptionsSetOpResolverV3, TfLiteRegistration_V3)

void TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
    Options* options, const TfLiteOperator* (*builtin_operator)(void*, int, int),
    const TfLiteOperator* (*custom_operator)(void*, const char*, int),
    const TfLiteRegistration* (*builtin)(void*, TfLiteBuiltinOperator, int),
    const TfLiteRegistration* (*custom)(void*, const char*, int), void* user_data) {
  if (!options) return;
  TfLiteInterpreterOptionsSetOpResolver(options, builtin, custom, user_data);
  options->callbacks.builtin_operator = reinterpret_cast<Callbacks::FindBuiltin>(builtin_operator);
  options->callbacks.custom_operator = reinterpret_cast<Callbacks::FindCustom>(custom_operator);
}

void TfLiteInterpreterOptionsSetOpResolverExternal(
    Options* options, const TfLiteOperator* (*builtin)(void*, int, int),
    const TfLiteOperator* (*custom)(void*, const char*, int), void* user_data) {
  TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(options, builtin, custom, nullptr,
                                                            nullptr, user_data);
}
