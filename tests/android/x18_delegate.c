// x18_delegate MODEL: a read-only delegate takes the last node. Its callbacks call LiteRT through
// the context's pointers, and print each time that x18 is not the program's. They call no libc.
#include "client.h"

enum { kOurs = 0x5c5 };

static const char* lost[64];
static int lost_count, checks;

static void expect_ours(const char* where) {
  uintptr_t value;
  __asm__ volatile("mov %0, x18" : "=r"(value));
  checks++;
  if (value != kOurs) lost[lost_count++] = where;
  __asm__ volatile("mov x18, %0" : : "r"((uintptr_t)kOurs));
}

#define HERE() expect_ours(__func__)
#define ACROSS(call)                                         \
  __asm__ volatile("mov x18, %0" : : "r"((uintptr_t)kOurs)); \
  call;                                                      \
  expect_ours(#call)

static void* kernel_init(TfLiteContext* context, const char* buffer, size_t length) {
  (void)context, (void)buffer, (void)length;
  HERE();
  return NULL;
}

static void kernel_free(TfLiteContext* context, void* data) {
  (void)context, (void)data;
  HERE();
}

static TfLiteStatus kernel_prepare(TfLiteContext* context, TfLiteNode* node) {
  HERE();
  int first;
  ACROSS(context->AddTensors(context, 1, &first));
  TfLiteTensor* output = &context->tensors[node->outputs->data[0]];
  ACROSS(context->ResizeTensor(context, output, TfLiteIntArrayCopy(output->dims)));
  ACROSS(context->ReportError(context, "%d %d %d %d %d %d %d %d", 1, 2, 3, 4, 5, 6, 7, 8));
  return kTfLiteOk;
}

static TfLiteStatus kernel_invoke(TfLiteContext* context, TfLiteNode* node) {
  HERE();
  TfLiteTensor* output = &context->tensors[node->outputs->data[0]];
  output->delegate = node->delegate, output->buffer_handle = 1, output->data_is_stale = true;
  return kTfLiteOk;
}

static TfLiteStatus take_the_last_node(TfLiteContext* context, TfLiteDelegate* delegate) {
  HERE();
  TfLiteIntArray *plan, *last;
  TfLiteDelegateParams* parts;
  int count;
  ACROSS(context->GetExecutionPlan(context, &plan));
  ACROSS(last = TfLiteIntArrayCreate(1));
  last->data[0] = plan->data[plan->size - 1];
  ACROSS(context->PreviewDelegatePartitioning(context, last, &parts, &count));
  const TfLiteRegistration kernel = {
      .init = kernel_init, .free = kernel_free, .prepare = kernel_prepare, .invoke = kernel_invoke};
  ACROSS(context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, last, delegate));
  return kTfLiteOk;
}

static TfLiteStatus copy_out(TfLiteContext* context, TfLiteDelegate* delegate,
                             TfLiteBufferHandle handle, TfLiteTensor* tensor) {
  (void)context, (void)delegate, (void)handle, (void)tensor;
  HERE();
  return kTfLiteOk;
}

static void free_handle(TfLiteContext* context, TfLiteDelegate* delegate,
                        TfLiteBufferHandle* handle) {
  (void)context, (void)delegate, (void)handle;
  HERE();
}

static const TfLiteDelegate kDelegate = {.Prepare = take_the_last_node,
                                         .CopyFromBufferHandle = copy_out,
                                         .FreeBufferHandle = free_handle};

int main(int argc, char** argv) {
  CHECK(argc == 2);
  TfLiteInterpreter* interpreter = create(argv[1], NULL);
  ACROSS(CHECK_OK(TfLiteInterpreterModifyGraphWithDelegate(interpreter, (void*)&kDelegate)));
  ACROSS(CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter)));
  ACROSS(CHECK_OK(fill_and_invoke(interpreter, 0)));
  ACROSS(TfLiteInterpreterDelete(interpreter));
  for (int i = 0; i < lost_count; i++) printf("lost in %s\n", lost[i]);
  printf("%d checks\n", checks);
  return 0;
}
