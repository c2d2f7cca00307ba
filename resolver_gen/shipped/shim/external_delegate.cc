// Loads a delegate from a library with TFLite's plug-in interface, such as the Edge TPU's.
#include "tensorflow/lite/delegates/external/external_delegate.h"

#include <dlfcn.h>
#include <pthread.h>

#include "guard.h"
#include "memory.h"

namespace {

using Create = TfLiteDelegate* (*)(const char* const* keys, const char* const* values, size_t count,
                                   void (*report)(const char*));
using Destroy = void (*)(TfLiteDelegate*);

// The client gets the plug-in's own delegate, so how to destroy each is kept on the side.
struct Loaded {
  TfLiteDelegate* delegate;
  Destroy destroy;
  Loaded* next;
};

pthread_mutex_t loaded_mutex = PTHREAD_MUTEX_INITIALIZER;
Loaded* all_loaded;

// The library is never closed: its threads and destructors may outlive the delegate.
TfLiteStatus Load(const TfLiteExternalDelegateOptions& options, Loaded& loaded,
                  shim::Reporter& reporter) {
  void* library = dlopen(options.lib_path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) return reporter.Fail("Could not load the delegate: %s.", dlerror());
  const auto create = reinterpret_cast<Create>(dlsym(library, "tflite_plugin_create_delegate"));
  loaded.destroy = reinterpret_cast<Destroy>(dlsym(library, "tflite_plugin_destroy_delegate"));
  if (!create || !loaded.destroy) {
    return reporter.Fail("'%s' lacks TFLite's delegate plug-in functions.", options.lib_path);
  }
  loaded.delegate = create(options.keys, options.values, options.count,
                           [](const char* message) { shim::Reporter().Fail("%s", message); });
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
  return {library, 0, {}, {}, TfLiteExternalDelegateOptionsInsert};
}

TfLiteDelegate* TfLiteExternalDelegateCreate(const TfLiteExternalDelegateOptions* options) {
  shim::Guard guard;
  Loaded* loaded = options && options->lib_path ? shim::New<Loaded>() : nullptr;
  if (!loaded || guard.Run([&] { return Load(*options, *loaded, guard.reporter); }) != kTfLiteOk) {
    shim::Delete(loaded);
    return nullptr;
  }
  pthread_mutex_lock(&loaded_mutex);
  loaded->next = all_loaded;
  all_loaded = loaded;
  pthread_mutex_unlock(&loaded_mutex);
  return loaded->delegate;
}

void TfLiteExternalDelegateDelete(TfLiteDelegate* delegate) {
  pthread_mutex_lock(&loaded_mutex);
  Loaded** link = &all_loaded;
  while (*link && (*link)->delegate != delegate) link = &(*link)->next;
  Loaded* loaded = *link;
  if (loaded) *link = loaded->next;
  pthread_mutex_unlock(&loaded_mutex);
  if (loaded) loaded->destroy(delegate);
  shim::Delete(loaded);
}
