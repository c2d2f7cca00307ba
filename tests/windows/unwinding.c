// unwinding MODEL: gives ADD a kernel that takes a backtrace, and then raises an exception as
// MSVC's `throw` does.
#include <windows.h>

#include "client.h"

enum { kOfMsvc = 0xE06D7363 };

static void* caller_of_main;

static void throw_with_clean_up(void) {
  __try {
    RaiseException(kOfMsvc, EXCEPTION_NONCONTINUABLE, 0, NULL);
  } __finally {
    puts("cleaned up");
  }
}

static TfLiteStatus invoke(TfLiteContext* context, TfLiteNode* node) {
  void* frames[62];
  const int count = CaptureStackBackTrace(0, 62, frames, NULL);
  for (int n = 0; n < count; n++) {
    if (frames[n] == caller_of_main) puts("the backtrace passes main");
  }
  throw_with_clean_up();
  return context && node ? kTfLiteOk : kTfLiteError;
}

static void throwing_reporter(void* data, const char* format, va_list arguments) {
  if (!data && format && arguments) throw_with_clean_up();
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  caller_of_main = __builtin_return_address(0);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  const TfLiteRegistration kernel = {.invoke = invoke};
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &kernel, 1, 1);
  for (int round = 0; round < 2; round++) {
    TfLiteInterpreter* interpreter = allocated(argv[1], options);
    CHECK(TfLiteInterpreterInvoke(interpreter) == kTfLiteError);
    TfLiteInterpreterDelete(interpreter);
  }
  // No guard is under way here, so it reaches the caller.
  __try {
    TfLiteModelCreateFromFileWithErrorReporter("absent", throwing_reporter, NULL);
  } __except (GetExceptionCode() == kOfMsvc) {
    puts("caught");
  }
  CHECK_OK(fill_and_invoke(allocated(argv[1], NULL), 0));
}
