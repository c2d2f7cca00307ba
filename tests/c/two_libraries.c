// two_libraries local|global LIBRARY LIBRARY MODEL MODEL: tries each model on each library.
// Prints a line for each try: the first value that -2 turns into, or why the model was refused.
#include <dlfcn.h>
#include <string.h>

#include "check.h"
#include "tensorflow/lite/c/c_api.h"

#define CALL(function) ((__typeof__(&function))dlsym(library, #function))

static void print_on_one_line(void* unused, const char* format, va_list args) {
  (void)unused;
  char message[2048];
  vsnprintf(message, sizeof message, format, args);
  for (const char* c = message; *c; c++) putchar(*c == '\n' ? ' ' : *c);
}

static void try_model(void* library, const char* path) {
  TfLiteModel* model =
      CALL(TfLiteModelCreateFromFileWithErrorReporter)(path, print_on_one_line, NULL);
  TfLiteInterpreterOptions* options = CALL(TfLiteInterpreterOptionsCreate)();
  CALL(TfLiteInterpreterOptionsSetErrorReporter)(options, print_on_one_line, NULL);
  TfLiteInterpreter* interpreter = CALL(TfLiteInterpreterCreate)(model, options);
  if (interpreter) {
    CHECK_OK(CALL(TfLiteInterpreterAllocateTensors)(interpreter));
    float values[] = {-2, -2, -2, -2};
    TfLiteTensor* input = CALL(TfLiteInterpreterGetInputTensor)(interpreter, 0);
    CHECK_OK(CALL(TfLiteTensorCopyFromBuffer)(input, values, sizeof values));
    CHECK_OK(CALL(TfLiteInterpreterInvoke)(interpreter));
    const TfLiteTensor* output = CALL(TfLiteInterpreterGetOutputTensor)(interpreter, 0);
    CHECK_OK(CALL(TfLiteTensorCopyToBuffer)(output, values, sizeof values));
    printf("%g", values[0]);
  }
  puts("");
  CALL(TfLiteInterpreterDelete)(interpreter);
  CALL(TfLiteInterpreterOptionsDelete)(options);
  CALL(TfLiteModelDelete)(model);
}

int main(int argc, char** argv) {
  CHECK(argc == 6);
  int scope = strcmp(argv[1], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
  void* libraries[2];
  for (int i = 0; i < 2; i++) CHECK(libraries[i] = dlopen(argv[2 + i], RTLD_NOW | scope));
  for (int i = 0; i < 4; i++) try_model(libraries[i / 2], argv[4 + i % 2]);
  return 0;
}
