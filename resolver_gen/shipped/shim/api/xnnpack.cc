// TfLiteXNNPackDelegateOptions has grown and changed from one TFLite version to the next, and a
// client may be built on any of their headers. So this file declares only what they all share.
#include "xnnpack.h"

#include "delegate.h"
#include "table.h"

namespace {

// As large as the smallest that is returned through memory. Until April 2025, the flags were the
// second field, which is now `runtime_flags`. Since then they are the third, where there had been a
// pointer that only upstream could set. So a third field that is not zero tells the layout, and our
// own header sees to that.
struct ClientOptions {
  int32_t num_threads;
  uint32_t flags_if_old;
  uint32_t flags_if_new;
  uint32_t ignored[3];
};

// Signed and unsigned 8-bit ops, variables, a transient indirection buffer, and reshaping: none of
// them reaches code that the default delegate does not.
constexpr uint32_t kFlagsForAnyBuild = 0x1 | 0x2 | 0x10 | 0x20 | 0x80;

void* our_prepare;

TfLiteDelegate* Create(const litert::XnnpackOptions& options, TfLiteContext* context) {
  TfLiteDelegate* delegate = litert_xnnpack_create(&options, context);
  if (delegate) {
    shim::GateDelegate(*delegate);
    __atomic_store_n(&our_prepare, reinterpret_cast<void*>(delegate->Prepare), __ATOMIC_RELAXED);
  }
  return delegate;
}

TfLiteStatus Make(const ClientOptions* asked, shim::MadeDelegate& made) {
  if (!shim::HasXnnpack()) {
    return made.reporter.Fail("This library has no XNNPACK. Regenerate it without --no-xnnpack.");
  }
  litert::XnnpackOptions options = litert_xnnpack_defaults();
  if (asked) {
    const uint32_t flags = asked->flags_if_new ? asked->flags_if_new : asked->flags_if_old;
    const uint32_t beyond = flags & ~(options.flags | kFlagsForAnyBuild);
    if (beyond && build_table.trimmed) {
      return made.reporter.Fail(
          "The XNNPACK flags %#x need the whole of XNNPACK. "
          "Regenerate the library with --keep-all-types.",
          beyond);
    }
    options.num_threads = asked->num_threads;
    options.flags |= flags;
  }
  made.destroy = litert_xnnpack_delete;
  made.delegate = Create(options, nullptr);
  return made.delegate ? kTfLiteOk : kTfLiteError;
}

}  // namespace

namespace shim {

TfLiteDelegate* NewDefaultXnnpack(TfLiteContext* context) {
  return Create(litert_xnnpack_defaults(), context);
}

bool IsOurXnnpack(const TfLiteDelegate* delegate) {
  void* const prepare = __atomic_load_n(&our_prepare, __ATOMIC_RELAXED);
  return prepare && delegate && reinterpret_cast<void*>(delegate->Prepare) == prepare;
}

}  // namespace shim

extern "C" {

// No flag means the default ones.
ClientOptions TfLiteXNNPackDelegateOptionsDefault() { return {}; }

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const ClientOptions* asked) {
  auto* made = shim::New<shim::MadeDelegate>();
  return made ? shim::Publish(made, made->Run([&] { return Make(asked, *made); })) : nullptr;
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) { shim::DeleteDelegate(delegate); }
}
