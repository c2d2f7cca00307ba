// messages CASE MODEL: prints each line that goes to logcat or to the reporter.
#include <stdarg.h>
#include <string.h>

#include "client.h"
#include "tensorflow/lite/delegates/nnapi/nnapi_delegate_c_api.h"

int __android_log_write(int priority, const char* tag, const char* text) {
  return printf("logcat %d %s: %s\n", priority, tag, text);
}

static void report(void* unused, const char* format, va_list arguments) {
  (void)unused;
  printf("reporter: ");
  vprintf(format, arguments);
  puts("");
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteNnapiDelegateOptions settings = TfLiteNnapiDelegateOptionsDefault();
  TfLiteDelegate* nnapi = TfLiteNnapiDelegateCreate(&settings);
  if (!strcmp(argv[1], "reporter")) TfLiteInterpreterOptionsSetErrorReporter(options, report, NULL);
  if (!strcmp(argv[1], "nnapi-delegate")) TfLiteInterpreterOptionsAddDelegate(options, nnapi);
  if (!strcmp(argv[1], "nnapi-option")) TfLiteInterpreterOptionsSetUseNNAPI(options, true);
  TfLiteInterpreter* interpreter = create(argv[2], options);
  if (interpreter) {
    CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
    CHECK(digest(interpreter, 0) == digest(allocated(argv[2], NULL), 0));
    puts("the same outputs");
  }
  TfLiteInterpreterDelete(interpreter);
  TfLiteNnapiDelegateDelete(nnapi);
  return 0;
}
