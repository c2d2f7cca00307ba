// first_interpreter MODEL: prints what creating an interpreter reports, and whether it then ran.
#include "client.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

static void print(void* unused, const char* format, va_list arguments) {
  (void)unused;
  vprintf(format, arguments);
  puts("");
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  TfLiteXNNPackDelegateOptions asked = TfLiteXNNPackDelegateOptionsDefault();
  asked.num_threads = 2;
  TfLiteXNNPackDelegateDelete(TfLiteXNNPackDelegateCreate(&asked));
  TfLiteIntArrayFree(TfLiteIntArrayCreate(*TfLiteTypeGetName(kTfLiteInt8)));
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, print, NULL);
  TfLiteInterpreter* interpreter = create(argv[1], options);
  if (interpreter) CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  puts(interpreter && fill_and_invoke(interpreter, 0) == kTfLiteOk ? "ran" : "refused");
  TfLiteInterpreterDelete(interpreter);
}
