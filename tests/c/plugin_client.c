// plugin_client PLUGIN MODEL: runs a model through an external delegate, and prints its first
// value.
#include "client.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"

static void check_refusals(const char* plugin) {
  TfLiteExternalDelegateOptions absent = TfLiteExternalDelegateOptionsDefault("./absent.so");
  CHECK(!TfLiteExternalDelegateCreate(&absent));
  TfLiteExternalDelegateOptions no_plugin = TfLiteExternalDelegateOptionsDefault("libm.so.6");
  CHECK(!TfLiteExternalDelegateCreate(&no_plugin));
  TfLiteExternalDelegateOptions settings = TfLiteExternalDelegateOptionsDefault(plugin);
  CHECK(!TfLiteExternalDelegateCreate(&settings));  // This plug-in insists on having settings.
  for (int i = 0; i < kExternalDelegateMaxOptions; i++)
    CHECK_OK(settings.insert(&settings, "", ""));
  CHECK(settings.insert(&settings, "", "") == kTfLiteError);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  check_refusals(argv[1]);
  TfLiteExternalDelegateOptions settings = TfLiteExternalDelegateOptionsDefault(argv[1]);
  CHECK_OK(TfLiteExternalDelegateOptionsInsert(&settings, "device", "usb"));
  CHECK_OK(settings.insert(&settings, "speed", "max"));
  TfLiteDelegate* delegate = TfLiteExternalDelegateCreate(&settings);
  CHECK(delegate);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreter* interpreter = allocated(argv[2], options);
  CHECK_OK(fill_and_invoke(interpreter, 0));
  printf("%g\n", TfLiteInterpreterGetOutputTensor(interpreter, 0)->data.f[0]);
  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteExternalDelegateDelete(delegate);
  return 0;
}
