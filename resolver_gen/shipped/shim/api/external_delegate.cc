// Loads a delegate from a library with TFLite's plug-in interface, such as the Edge TPU's.
#include "tensorflow/lite/delegates/external/external_delegate.h"

#include <dlfcn.h>

#include "delegate.h"

namespace {

using Create = TfLiteDelegate* (*)(const char* const* keys, const char* const* values, size_t count,
                                   void(SYSTEM_ABI* report)(const char*));
using Destroy = void (*)(TfLiteDelegate*);

SYSTEM_ABI void Report(const char* message) { shim::Reporter().Fail("%s", message); }

SYSTEM_ABI TfLiteStatus Insert(TfLiteExternalDelegateOptions* options, const char* key,
                               const char* value) {
  return TfLiteExternalDelegateOptionsInsert(options, key, value);
}

// The library is never closed: its threads and destructors may outlive the delegate.
TfLiteStatus Load(const TfLiteExternalDelegateOptions& options, shim::MadeDelegate& loaded) {
  shim::Reporter& reporter = loaded.reporter;
  const shim::ClientCall call;
  void* library = dlopen(options.lib_path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) return reporter.Fail("Could not load the delegate: %s.", dlerror());
  const auto create = reinterpret_cast<Create>(dlsym(library, "tflite_plugin_create_delegate"));
  loaded.destroy = reinterpret_cast<Destroy>(dlsym(library, "tflite_plugin_destroy_delegate"));
  if (!create || !loaded.destroy) {
    return reporter.Fail("'%s' lacks TFLite's delegate plug-in functions.", options.lib_path);
  }
  loaded.delegate = shim::CallClient(create, options.keys, options.values, options.count, Report);
  if (loaded.delegate) return kTfLiteOk;
  return reporter.Fail("'%s' made no delegate. Check its options and its device.",
                       options.lib_path);
}

}  // namespace

TfLiteStatus TfLiteExternalDelegateOptionsInsert(TfLiteExternalDelegateOptions* options,
                                                 const char* key, const char* value) {
  if (!options || static_cast<size_t>(options->count) >= sizeof options->keys / sizeof key) {
    return kTfLiteError;
  }
  options->keys[options->count] = key;
  options->values[options->count++] = value;
  return kTfLiteOk;
}

TfLiteExternalDelegateOptions TfLiteExternalDelegateOptionsDefault(const char* library) {
  using Field = decltype(TfLiteExternalDelegateOptions::insert);
  return {library, 0, {}, {}, reinterpret_cast<Field>(reinterpret_cast<void*>(Insert))};
}

TfLiteDelegate* TfLiteExternalDelegateCreate(const TfLiteExternalDelegateOptions* options) {
  auto* made = options && options->lib_path ? shim::New<shim::MadeDelegate>() : nullptr;
  return made ? shim::Publish(made, made->Run([&] { return Load(*options, *made); })) : nullptr;
}

void TfLiteExternalDelegateDelete(TfLiteDelegate* delegate) { shim::DeleteDelegate(delegate); }
