// Good arguments for the calls that support/null_calls.py writes. Each call has its own process.
#ifndef TESTS_C_NULL_ARGUMENTS_H_
#define TESTS_C_NULL_ARGUMENTS_H_

#include "cases.h"
#include "client.h"
#include "scale_op.h"
#include "tensorflow/lite/delegates/external/external_delegate.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

static TfLiteModel* model;
static TfLiteInterpreter* interpreter;
static TfLiteSignatureRunner* runner;
static TfLiteContext* context;
static TfLiteNode* node;
static TfLiteExternalDelegateOptions plugin_options;
static va_list no_arguments;
static long long zeros[64];

static void ignore(void) {}

static void make_calls(void);

// A context and a node are at hand only in an op.
static TfLiteStatus prepare_and_call(TfLiteContext* given_context, TfLiteNode* given_node) {
  context = given_context, node = given_node;
  make_calls();
  exit(0);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const TfLiteRegistration scale = SCALE_OP, calling = {.prepare = prepare_and_call};
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", &scale, 1, 1);
  model = TfLiteModelCreateFromFile(argv[1]);
  interpreter = allocated(argv[1], options);
  runner = TfLiteInterpreterGetSignatureRunner(interpreter, NULL);
  plugin_options = TfLiteExternalDelegateOptionsDefault("absent.so");
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", &calling, 1, 1);
  allocated(argv[1], options);
  return 1;
}

#endif  // TESTS_C_NULL_ARGUMENTS_H_
