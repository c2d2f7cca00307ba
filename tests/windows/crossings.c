// crossings MODEL: a read-only delegate takes the last node. Its callbacks call every function of
// the context with a check of the registers, and spoil all that Windows lets them spoil.
#include <intrin.h>

#include "checked_call.h"
#include "client.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

#define CALL(name, ...) ((__typeof__(context->name))checked(context->name))(context, __VA_ARGS__)

// It overwrites its caller's four words for arguments too.
#define ENTERED() (puts(__func__), spoil((char*)_AddressOfReturnAddress() + 8))

static void spoil(void* arguments) {
  memset(arguments, -1, 32);
  __asm__ volatile(
      ".irp register, rax,rcx,rdx,r8,r9,r10,r11\n mov $-1, %%\\register\n .endr\n"
      ".irp n, 0,1,2,3,4,5\n pcmpeqb %%xmm\\n, %%xmm\\n\n .endr"
      :
      :
      : "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
        "xmm5");
}

static void report(void* data, const char* format, va_list arguments) {
  printf("%s: ", (char*)data), vprintf(format, arguments), puts("");
}

static void* kernel_init(TfLiteContext* context, const char* buffer, size_t length) {
  CHECK(context && buffer && !length);
  ENTERED();
  return "state";
}

static void kernel_free(TfLiteContext* context, void* data) {
  CHECK(context && !strcmp(data, "state"));
  ENTERED();
}

static TfLiteStatus kernel_prepare(TfLiteContext* context, TfLiteNode* node) {
  int first;
  const char* data;
  size_t size;
  CHECK_OK(CALL(AddTensors, 1, &first));
  CHECK(CALL(GetModelMetadata, "absent", &data, &size) == kTfLiteError);
  CALL(SetExternalContext, kTfLiteEdgeTpuContext, NULL);
  CHECK(!CALL(GetExternalContext, kTfLiteEdgeTpuContext));
  CALL(ReportError, "%d %ld %.1f %s %d %d %lld%%", 1, -2L, 3.5, "four", 5, 6, 1LL << 40);
  TfLiteOpaqueContextReportError((void*)context, "%.1f %ld %s", 0.5, -1L, "opaque");
  TfLiteTensor* output = &context->tensors[node->outputs->data[0]];
  TfLiteIntArray* shape = TfLiteIntArrayCopy(output->dims);
  CHECK_OK(CALL(ResizeTensor, output, shape));
  ENTERED();
  // This jumps to a gate, which gives zero.
  TfLiteStatus (*last)(TfLiteContext*, TfLiteNode*) = (void*)context->GetExternalContext;
  __attribute__((musttail)) return last(context, (TfLiteNode*)kTfLiteEdgeTpuContext);
}

static TfLiteStatus kernel_invoke(TfLiteContext* context, TfLiteNode* node) {
  TfLiteTensor* output = &context->tensors[node->outputs->data[0]];
  output->delegate = node->delegate, output->buffer_handle = 7, output->data_is_stale = true;
  ENTERED();
  return kTfLiteOk;
}

static TfLiteStatus take_the_last_node(TfLiteContext* context, TfLiteDelegate* delegate) {
  TfLiteIntArray *plan, *last = TfLiteIntArrayCreate(1);
  TfLiteDelegateParams* parts;
  TfLiteContext* acquired;
  TfLiteNode* node;
  TfLiteRegistration* registration;
  int count;
  CHECK_OK(CALL(GetExecutionPlan, &plan));
  last->data[0] = plan->data[plan->size - 1];
  CHECK_OK(CALL(GetNodeAndRegistration, last->data[0], &node, &registration));
  CHECK_OK(CALL(PreviewDelegatePartitioning, last, &parts, &count));
  const TfLiteRegistration kernel = {
      .init = kernel_init, .free = kernel_free, .prepare = kernel_prepare, .invoke = kernel_invoke};
  CHECK_OK(CALL(ReplaceNodeSubsetsWithDelegateKernels, kernel, last, delegate));
  CHECK_OK(CALL(AcquireSubgraphContext, 0, &acquired));
  CHECK_OK(CALL(ReleaseSubgraphContext, 0));
  CHECK(count == 1 && acquired == context);
  ENTERED();
  return kTfLiteOk;
}

static TfLiteStatus copy_out(TfLiteContext* context, TfLiteDelegate* delegate,
                             TfLiteBufferHandle handle, TfLiteTensor* tensor) {
  CHECK(context && tensor->delegate == delegate && handle == 7);
  ENTERED();
  return kTfLiteOk;
}

static void free_handle(TfLiteContext* context, TfLiteDelegate* delegate,
                        TfLiteBufferHandle* handle) {
  CHECK(context && delegate && *handle == 7);
  ENTERED();
}

static const TfLiteDelegate kDelegate = {.Prepare = take_the_last_node,
                                         .CopyFromBufferHandle = copy_out,
                                         .FreeBufferHandle = free_handle};

static TfLiteStatus pass_to_xnnpack(TfLiteContext* context, TfLiteDelegate* delegate) {
  TfLiteDelegate* inner = delegate->data_;
  return ((__typeof__(inner->Prepare))checked(inner->Prepare))(context, inner);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, report, "reported");
  TfLiteInterpreter* interpreter = create(argv[1], options);
  CHECK_OK(TfLiteInterpreterModifyGraphWithDelegate(interpreter, (void*)&kDelegate));
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  CHECK_OK(fill_and_invoke(interpreter, 0));
  TfLiteInterpreterDelete(interpreter);

  TfLiteDelegate wrapper = {.data_ = TfLiteXNNPackDelegateCreate(NULL), .Prepare = pass_to_xnnpack};
  TfLiteInterpreterOptionsAddDelegate(options, &wrapper);
  CHECK(digest(allocated(argv[1], options), 0) == digest(allocated(argv[1], NULL), 0));
}
