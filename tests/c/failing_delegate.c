// failing_delegate MODEL: a delegate takes every node and then fails, as the GPU's does on a phone
// with no usable GPU. Each case prints a hash of the output, and whether XNNPACK made that.
#include "cases.h"
#include "client.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

static TfLiteStatus refuse(TfLiteContext* context, TfLiteNode* node) {
  (void)context, (void)node;
  return kTfLiteError;
}

static TfLiteStatus take_all(TfLiteContext* context, TfLiteDelegate* delegate) {
  TfLiteIntArray* plan;
  CHECK_OK(context->GetExecutionPlan(context, &plan));
  const TfLiteRegistration kernel = {.prepare = refuse};
  // XNNPACK may have claimed the outputs already, and then this fails by itself.
  const TfLiteStatus status =
      context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, plan, delegate);
  return delegate->data_ ? kTfLiteDelegateError : status;
}

enum When { kNever, kInItsKernel, kInItsPrepare, kAfterXnnpack, kBeforeOwnXnnpack };

static void fail(const char* model, enum When when) {
  TfLiteDelegate delegate = {.Prepare = take_all, .data_ = when == kInItsPrepare ? &when : NULL};
  TfLiteInterpreter* interpreter =
      when == kAfterXnnpack ? allocated(model, NULL) : create(model, NULL);
  for (int time = 0; when != kNever && time < 2; time++) {
    CHECK(TfLiteInterpreterModifyGraphWithDelegate(interpreter, &delegate) == kTfLiteDelegateError);
  }
  if (when == kBeforeOwnXnnpack) {
    CHECK_OK(
        TfLiteInterpreterModifyGraphWithDelegate(interpreter, TfLiteXNNPackDelegateCreate(NULL)));
  }
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  const TfLiteDelegate* maker = TfLiteInterpreterGetOutputTensor(interpreter, 0)->delegate;
  printf("%llx by %s\n", (unsigned long long)digest(interpreter, 0),
         maker && maker != &delegate ? "XNNPACK" : "a builtin kernel");
  TfLiteInterpreterDelete(interpreter);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  CASE(fail(argv[1], kNever));
  CASE(fail(argv[1], kInItsKernel));
  CASE(fail(argv[1], kInItsPrepare));
  CASE(fail(argv[1], kAfterXnnpack));
  CASE(fail(argv[1], kBeforeOwnXnnpack));
  return 0;
}
