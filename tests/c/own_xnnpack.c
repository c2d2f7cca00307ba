// own_xnnpack MODEL: prints the model's digest by default, and then with an XNNPACK delegate that
// the client adds: made without options, with the default ones, and with two threads.
#include <inttypes.h>

#include "client.h"

#if __has_include("tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h")
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#else
// Debian leaves that header out. This is TFLite 2.14's struct, which is shorter than today's.
typedef struct {
  int32_t num_threads;
  uint32_t flags;
  void* weights_cache;
  bool handle_variable_ops;
} TfLiteXNNPackDelegateOptions;

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);
TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options);
void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate);
#endif

// The default delegate would give the same bits, so a second delegate looks at who has the nodes.
static TfLiteStatus look_for_nodes(TfLiteContext* context, TfLiteDelegate* witness) {
  TfLiteIntArray* plan;
  TfLiteNode* node;
  TfLiteRegistration* registration;
  CHECK_OK(context->GetExecutionPlan(context, &plan));
  for (int i = 0; i < plan->size; i++) {
    CHECK_OK(context->GetNodeAndRegistration(context, plan->data[i], &node, &registration));
    *(bool*)witness->data_ |= registration->builtin_code == kTfLiteBuiltinDelegate;
  }
  return kTfLiteOk;
}

static void print_digest(const char* path, const TfLiteInterpreterOptions* options) {
  TfLiteInterpreter* interpreter = allocated(path, options);
  printf("%" PRIx64 "\n", digest(interpreter, 0));
  TfLiteInterpreterDelete(interpreter);
}

static void run_with_xnnpack(const char* path, const TfLiteXNNPackDelegateOptions* settings) {
  bool delegated = false;
  TfLiteDelegate witness = {.data_ = &delegated,
                            .Prepare = look_for_nodes,
                            .flags = kTfLiteDelegateFlagsAllowDynamicTensors};
  TfLiteDelegate* xnnpack = TfLiteXNNPackDelegateCreate(settings);
  CHECK(xnnpack);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddDelegate(options, xnnpack);
  TfLiteInterpreterOptionsAddDelegate(options, &witness);
  print_digest(path, options);
  CHECK(delegated);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteXNNPackDelegateDelete(xnnpack);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  print_digest(argv[1], NULL);
  run_with_xnnpack(argv[1], NULL);
  TfLiteXNNPackDelegateOptions settings = TfLiteXNNPackDelegateOptionsDefault();
  run_with_xnnpack(argv[1], &settings);
  settings.num_threads = 2;
  run_with_xnnpack(argv[1], &settings);
  return 0;
}
