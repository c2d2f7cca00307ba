#include "resolver.h"

#include "crossing.h"
#include "operator.h"

namespace shim {
namespace {

bool IsOp(const Choice& choice, int code, const char* name) {
  return choice.code == code && (!choice.name || (name && !strcmp(choice.name, name)));
}

void Take(Choice& choice, const TfLiteOperator* op) {
  choice.registration.registration_external = const_cast<TfLiteOperator*>(op);
  choice.source = Choice::kClient;
}

// As upstream, the last one that was added wins.
void AskOwnOps(Choice& choice, const List<OwnOp>& ops) {
  for (const OwnOp& op : ops) {
    if (const TfLiteOperator* external = op.external) {
      const int code = external->custom_name ? kTfLiteBuiltinCustom : external->builtin_code;
      if (IsOp(choice, code, external->custom_name) && choice.version == external->version) {
        choice.registration = {};
        Take(choice, external);
      }
    } else if (IsOp(choice, op.code, op.name) && op.min_version <= choice.version &&
               choice.version <= op.max_version) {
      choice.registration = op.registration;
      choice.source = Choice::kClient;
    }
  }
}

void AskCallbacks(Choice& choice, const Callbacks& callbacks) {
  auto ask = [&](Callbacks::FindBuiltin builtin, Callbacks::FindCustom custom) -> const void* {
    const ClientCall call;
    if (choice.name) {
      return custom ? CallClient(custom, callbacks.user_data, choice.name, choice.version)
                    : nullptr;
    }
    return builtin ? CallClient(builtin, callbacks.user_data, choice.code, choice.version)
                   : nullptr;
  };
  const auto* op = static_cast<const TfLiteOperator*>(
      ask(callbacks.builtin_operator, callbacks.custom_operator));
  // An operator that does nothing is how a client passes the question on.
  constexpr TfLiteOperator::Callbacks kNone = {};
  if (op &&
      (memcmp(&op->plain, &kNone, sizeof kNone) || memcmp(&op->with_data, &kNone, sizeof kNone))) {
    return Take(choice, op);
  }
  if (const void* found = ask(callbacks.builtin_registration, callbacks.custom_registration)) {
    memcpy(&choice.registration, found, callbacks.registration_size);
    const bool ours = callbacks.have_the_builds_kernels && choice.listed;
    choice.source = ours ? Choice::kBuild : Choice::kClient;
  }
}

void AskBuild(Choice& choice) {
  const Op* op = choice.listed;
  if (op && op->kernel >= 0 && op->min_version <= choice.version &&
      choice.version <= op->max_version) {
    choice.registration = *build_kernels[op->kernel]();
    choice.source = Choice::kBuild;
  }
}

// The build cut this op's `invoke`. A kernel of the client's own has another, and is left alone.
void ReplaceDroppedInvoke(Choice& choice) {
  const Op* op = choice.listed;
  if (!op || op->can_invoke || choice.registration.invoke != build_kernels[op->kernel]()->invoke) {
    return;
  }
  choice.registration.invoke = RefuseToInvoke;
}

// A node keeps its op's name, so that comes from the outline.
Choice Unanswered(FlatTable entry, FlatTable outline) {
  Choice choice = {};
  const int old_code = entry.Number<int8_t>(kOperatorCodeDeprecatedBuiltinCode);
  const int code = entry.Number<int32_t>(kOperatorCodeBuiltinCode);
  choice.code = code > old_code ? code : old_code;
  if (choice.code == kTfLiteBuiltinCustom) choice.name = outline.Text(kOperatorCodeCustomCode);
  choice.version = entry.Number<int32_t>(kOperatorCodeVersion, 1);
  for (const Op& op : build_table) {
    if (IsOp(choice, op.code, build_table.text(op.name))) choice.listed = &op;
  }
  return choice;
}

}  // namespace

TfLiteStatus RefuseToInvoke(TfLiteContext* context, TfLiteNode*) {
  context->ReportError(context,
                       "XNNPACK did not take a node, and this build has no other kernel for it. "
                       "Regenerate it without --no-fallback.");
  return kTfLiteError;
}

bool Resolver::Choose(const TfLiteModel& model, const TfLiteInterpreterOptions& options,
                      bool with_build) {
  const FlatVector entries = model.root().Vector(kModelOperatorCodes);
  const FlatVector outlines = model.outline().Vector(kModelOperatorCodes);
  for (uint32_t i = 0; i < entries.size(); ++i) {
    Choice choice = Unanswered(entries.Table(i), outlines.Table(i));
    if (with_build) AskBuild(choice);
    if (options.callbacks.any()) {
      AskCallbacks(choice, options.callbacks);
    } else {
      AskOwnOps(choice, options.ops);
    }
    ReplaceDroppedInvoke(choice);
    choice.registration.builtin_code = choice.code;
    choice.registration.custom_name = choice.name;
    choice.registration.version = choice.version;
    if (!choices.Add(choice)) return false;
  }
  return true;
}

bool Resolver::GateClientKernels(TfLiteInterpreter& owner) {
  for (Choice& choice : choices) {
#ifndef SHIM_ON_WINDOWS  // There a kernel's address tells, even if a registerer replaced ours.
    if (choice.source != Choice::kClient) continue;
#endif
    if (!GateCallbacks(choice.registration, owner)) return false;
  }
  return true;
}

const TfLiteRegistration* Resolver::FindBuiltin(int code, int version) {
  const TfLiteRegistration* found = nullptr;
  for (const Choice& choice : choices) {
    if (choice.code != code || choice.version != version) continue;
    if (choice.used) return choice.source == Choice::kNone ? nullptr : &choice.registration;
    // LiteRT looks up even the builtins that no node uses. Those get an empty registration.
    found = &choice.registration;
  }
  return found;
}

const TfLiteRegistration* Resolver::FindCustom(const char* name, int version) {
  const TfLiteRegistration* found = nullptr;
  for (const Choice& choice : choices) {
    if (!IsOp(choice, kTfLiteBuiltinCustom, name) || choice.version != version) continue;
    found = choice.source == Choice::kNone ? nullptr : &choice.registration;
    if (choice.used) break;
  }
  return found;
}

}  // namespace shim
