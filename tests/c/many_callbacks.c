// many_callbacks MODEL: gives ADD each of 512 kernels in turn, and prints how many ran.
#include "client.h"

static int last = -1;

// clang-format off
#define EIGHT(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define SIXTY_FOUR(f, n) EIGHT(f, n##0) EIGHT(f, n##1) EIGHT(f, n##2) EIGHT(f, n##3) \
                         EIGHT(f, n##4) EIGHT(f, n##5) EIGHT(f, n##6) EIGHT(f, n##7)
#define ALL(f) SIXTY_FOUR(f, 00) SIXTY_FOUR(f, 01) SIXTY_FOUR(f, 02) SIXTY_FOUR(f, 03) \
               SIXTY_FOUR(f, 04) SIXTY_FOUR(f, 05) SIXTY_FOUR(f, 06) SIXTY_FOUR(f, 07)
// clang-format on

// Each one's number is in octal.
#define DEFINE(n)                                                            \
  static TfLiteStatus invoke_##n(TfLiteContext* context, TfLiteNode* node) { \
    return last = n, context && node ? kTfLiteOk : kTfLiteError;             \
  }
#define LIST(n) invoke_##n,
ALL(DEFINE)
static TfLiteStatus (*const kKernels[])(TfLiteContext*, TfLiteNode*) = {ALL(LIST)};

int main(int argc, char** argv) {
  CHECK(argc == 2);
  for (int n = 0; n < 512; n++) {
    TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
    const TfLiteRegistration kernel = {.invoke = kKernels[n]};
    TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &kernel, 1, 1);
    TfLiteInterpreter* interpreter = allocated(argv[1], options);
    CHECK(TfLiteInterpreterInvoke(interpreter) == kTfLiteOk && last == n);
    TfLiteInterpreterDelete(interpreter);
    TfLiteInterpreterOptionsDelete(options);
  }
  printf("%d\n", last + 1);
  return 0;
}
