// Makes an interpreter: choose the kernels, admit the model, build, and apply the options. It is
// deleted here too.
#include "admission.h"
#include "delegate.h"
#include "interpreter.h"
#include "porting.h"
#include "reach.h"
#include "xnnpack.h"

namespace shim {
namespace {

TfLiteStatus Build(TfLiteInterpreter& self, Resolver& resolver, const Settings& settings) {
  while (self.graphs.size() < self.model->subgraphs().size()) {
    if (!self.graphs.Add({})) return kTfLiteError;
  }
  // The same bytes that were admitted. LiteRT's model exists only to carry them and the reporter.
  self.native_model.pointer =
      litert_model_open(self.model->bytes, self.model->size, &self.guard.reporter).pointer;
  if (!self.native_model.pointer) return kTfLiteError;
  struct Builder : litert::Builder {
    Builder(litert::Model* model, Resolver* resolver, const litert::InterpreterOptions* options) {
      litert_builder_construct(this, model, resolver, options);
    }
    ~Builder() { litert_builder_destroy(this); }
  } builder(self.native_model.pointer, &resolver, &settings.native);
  // Left to choose, some kernels would take four threads and round differently from stock's one.
  litert_builder_set_threads(&builder, settings.threads > 1 ? settings.threads : 1);
  TF_LITE_ENSURE_STATUS(litert_builder_build(&builder, &self.native));
  TfLiteContext* const primary = self.native.pointer->primary_context;
  for (uint32_t graph = 0; graph < self.model->subgraphs().size(); ++graph) {
    TfLiteContext* context;
    TF_LITE_ENSURE_STATUS(litert_context_acquire(primary, graph, &context));
    TF_LITE_ENSURE_STATUS(litert_context_release(primary, graph));
    if (!self.contexts.Add(context)) return kTfLiteError;
  }
  return kTfLiteOk;
}

TfLiteStatus Configure(TfLiteInterpreter& self, const TfLiteInterpreterOptions& options) {
  Reporter& reporter = self.guard.reporter;
  if (options.wants_nnapi) reporter.Fail(NO_NNAPI);
  if (options.wants_telemetry) reporter.Fail("This library has no telemetry to give a profiler.");
  self.delegate_fallback = options.delegate_fallback;
  self.cancellable = options.cancellable;
  if (self.cancellable) self.CancelBy(&self.cancelled);
  for (TfLiteDelegate* delegate : options.delegates) TF_LITE_ENSURE_STATUS(self.Apply(delegate));
  return kTfLiteOk;
}

TfLiteStatus SetUp(TfLiteInterpreter& self, const TfLiteInterpreterOptions& options,
                   bool with_build) {
  Reporter& reporter = self.guard.reporter;
  Resolver resolver;
  List<bool> reached;
  if (options.incomplete || !resolver.Choose(*self.model, options, with_build) ||
      !FindReached(*self.model, resolver.choices, reached)) {
    return reporter.Fail("The options were given a null op or name, or memory has run out.");
  }
  const bool has_delegates = options.delegates.size() || options.delegates_follow;
  TF_LITE_ENSURE_STATUS(Admit(*self.model, reached, resolver.choices, has_delegates, reporter));
  if (memchr(reached.begin(), false, reached.size())) BlankUnused(resolver.choices);
#ifdef SHIM_HAS_GATES
  if (!resolver.GateClientKernels(self)) return reporter.Fail("Memory has run out.");
#endif
  TF_LITE_ENSURE_STATUS(Build(self, resolver, options));
  for (size_t graph = 0; graph < reached.size(); ++graph) {
    if (!reached[graph]) TF_LITE_ENSURE_STATUS(LeaveOut(self, graph));
  }
  // As upstream, a resolver of the client's own brings no default delegate.
  const bool ours = with_build || options.callbacks.have_the_builds_kernels;
  self.default_delegate_is_due = ours && options.default_delegate && HasXnnpack();
  self.would_trap_xnnpack = WouldTrapXnnpack(resolver.choices);
  if (self.default_delegate_is_due && self.would_trap_xnnpack) {
    return reporter.Fail("XNNPACK's code for one of your own ops is gone." REGENERATE);
  }
  return Configure(self, options);
}

TfLiteInterpreter* Create(const TfLiteModel* model, const TfLiteInterpreterOptions* given,
                          bool with_build) {
  TfLiteInterpreter* self = model ? New<TfLiteInterpreter>() : nullptr;
  if (!self) return nullptr;
  const TfLiteInterpreterOptions defaults{};
  const TfLiteInterpreterOptions& options = given ? *given : defaults;
  __atomic_add_fetch(&model->owners, 1, __ATOMIC_RELAXED);
  self->model = model;
  // A refusal is news about the model, so its reporter hears it if the options have none.
  self->guard.reporter = options.reporter.has_callback() ? options.reporter : model->reporter;
  with_build = with_build && !options.callbacks.any();
  if (self->guard.Run([&] { return SetUp(*self, options, with_build); }) != kTfLiteOk) {
    TfLiteInterpreterDelete(self);
    return nullptr;
  }
  self->guard.reporter = options.reporter;
  return self;
}

}  // namespace
}  // namespace shim

TfLiteInterpreter* TfLiteInterpreterCreate(const TfLiteModel* model,
                                           const TfLiteInterpreterOptions* options) {
  return shim::Create(model, options, true);
}

TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model,
                                                          const TfLiteInterpreterOptions* options) {
  return shim::Create(model, options, false);
}

void TfLiteInterpreterDelete(TfLiteInterpreter* self) {
  const auto destroy = [self] {
    litert_interpreter_delete(&self->native);
    if (self->default_delegate) litert_xnnpack_delete(self->default_delegate);
    litert_model_delete(&self->native_model);
    return kTfLiteOk;
  };
  if (!self || !self->guard.CleanUp(destroy)) return;
  shim::ReturnDelegates(self->guard);
  TfLiteModelDelete(const_cast<TfLiteModel*>(self->model));
  shim::Delete(self);
}

// LiteRT would apply any Flex delegate that the process has loaded. That casts a context to its own
// release's Subgraph, whose layout differs.
extern "C" litert::OwnedDelegate DIVERTED(_ZN6tflite19AcquireFlexDelegateEv)() { return {}; }
