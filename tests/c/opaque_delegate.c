// An opaque delegate that negates, and prints what it is told of the graph. It uses only what
// TFLite 2.14 has, so that the same program runs on Debian's library.
#include <string.h>

#include "cases.h"
#include "client.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/c/c_api_opaque.h"

static int marked_subgraph;

static void print_list(const char* title, const int* items, int count) {
  printf("%s:", title);
  for (int i = 0; i < count; i++) printf(" %d", items[i]);
  puts("");
}

static void describe(TfLiteOpaqueContext* context) {
  const int* items;
  int count;
  printf("subgraph %s has %zu nodes and %zu tensors\n", TfLiteOpaqueContextGetName(context),
         TfLiteOpaqueContextGetNumNodes(context), TfLiteOpaqueContextGetNumTensors(context));
  CHECK_OK(TfLiteOpaqueContextGetOutputs(context, &items, &count));
  print_list("outputs", items, count);
  CHECK_OK(TfLiteOpaqueContextGetVariables(context, &items, &count));
  print_list("variables", items, count);
  CHECK_OK(TfLiteOpaqueContextGetInputs(context, &items, &count));
  print_list("inputs", items, count);
  const TfLiteOpaqueTensor* input = TfLiteOpaqueContextGetOpaqueTensor(context, items[0]);
  int32_t rank, length;
  CHECK_OK(TfLiteOpaqueTensorGetNumDimsSignature(input, &rank));
  for (int axis = 0; axis < rank; axis++) {
    CHECK_OK(TfLiteOpaqueTensorGetDimSignature(input, axis, &length));
    printf("axis %d is %d\n", axis, length);
  }
}

static void* init(TfLiteOpaqueContext* context, const char* buffer, size_t length) {
  const TfLiteOpaqueDelegateParams* params = (const TfLiteOpaqueDelegateParams*)buffer;
  (void)context, (void)length;
  CHECK(params->delegate_data == TfLiteOpaqueDelegateGetData(params->delegate));
  print_list("replaces", params->nodes_to_replace->data, params->nodes_to_replace->size);
  return malloc(1);
}

static void release(TfLiteOpaqueContext* context, void* data) {
  (void)context;
  puts("the kernel is freed");
  free(data);
}

static TfLiteStatus prepare(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  TfLiteIntArray* dims = TfLiteIntArrayCreate(TfLiteOpaqueTensorNumDims(input));
  for (int i = 0; i < dims->size; i++) dims->data[i] = TfLiteOpaqueTensorDim(input, i);
  return TfLiteOpaqueContextResizeTensor(context, TfLiteOpaqueNodeGetOutput(context, node, 0),
                                         dims);
}

// It adds one, so that its work can be told from the builtin kernel's.
static TfLiteStatus invoke(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  const float* from = (const float*)TfLiteOpaqueTensorData(input);
  float* to = (float*)TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0));
  for (size_t i = 0; i < TfLiteOpaqueTensorByteSize(input) / sizeof *to; i++) to[i] = 1 - from[i];
  return kTfLiteOk;
}

static TfLiteStatus take_negations(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* delegate,
                                   void* data) {
  (void)data;
  describe(context);
  if (marked_subgraph && !strcmp(TfLiteOpaqueContextGetName(context), "main")) {
    TfLiteOpaqueContext* other;
    CHECK(TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(context, 0) == kTfLiteError);
    CHECK(TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(context, 99) == kTfLiteError);
    CHECK_OK(TfLiteOpaqueContextMarkSubgraphAsDelegationSkippable(context, marked_subgraph));
    CHECK_OK(TfLiteOpaqueContextAcquireSubgraphContext(context, marked_subgraph, &other));
    describe(other);
    CHECK_OK(TfLiteOpaqueContextReleaseSubgraphContext(context, marked_subgraph));
  }
  TfLiteIntArray *plan, *taken;
  CHECK_OK(TfLiteOpaqueContextGetExecutionPlan(context, &plan));
  taken = TfLiteIntArrayCreate(plan->size);
  taken->size = 0;
  for (int i = 0; i < plan->size; i++) {
    TfLiteOpaqueNode* node;
    TfLiteRegistrationExternal* op;
    const int* temporaries;
    int count;
    CHECK_OK(TfLiteOpaqueContextGetNodeAndRegistration(context, plan->data[i], &node, &op));
    CHECK_OK(TfLiteOpaqueNodeTemporaries(node, &temporaries, &count));
    const int code = TfLiteRegistrationExternalGetBuiltInCode(op);
    printf("node %d is op %d, version %d\n", i, code, TfLiteRegistrationExternalGetVersion(op));
    if (code == kTfLiteBuiltinNeg) taken->data[taken->size++] = plan->data[i];
  }
  TfLiteRegistrationExternal* kernel =
      TfLiteRegistrationExternalCreate(kTfLiteBuiltinDelegate, "negate", 1);
  TfLiteRegistrationExternalSetInit(kernel, init);
  TfLiteRegistrationExternalSetFree(kernel, release);
  TfLiteRegistrationExternalSetPrepare(kernel, prepare);
  TfLiteRegistrationExternalSetInvoke(kernel, invoke);
  const TfLiteStatus status =
      TfLiteOpaqueContextReplaceNodeSubsetsWithDelegateKernels(context, kernel, taken, delegate);
  TfLiteIntArrayFree(taken);
  return status;
}

static void delegate_and_run(const char* model, int subgraph_to_mark) {
  marked_subgraph = subgraph_to_mark;
  TfLiteOpaqueDelegateBuilder builder = {0};
  builder.data = &marked_subgraph;
  builder.Prepare = take_negations;
  builder.flags = kTfLiteDelegateFlagsAllowDynamicTensors;
  TfLiteOpaqueDelegate* delegate = TfLiteOpaqueDelegateCreate(&builder);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreter* interpreter = allocated(model, options);
  CHECK_OK(fill_and_invoke(interpreter, 0));
  const float* output = TfLiteInterpreterGetOutputTensor(interpreter, 0)->data.f;
  printf("gives %g %g %g %g\n", output[0], output[1], output[2], output[3]);
  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteOpaqueDelegateDelete(delegate);
}

static void strings_and_copies(void) {
  TfLiteTensor tensor = {0}, copy = {0};
  TfLiteOpaqueTensor* opaque = (TfLiteOpaqueTensor*)&tensor;
  const char *texts[] = {"one", "", "three"}, *text;
  const int lengths[] = {3, 0, 4};
  int length;
  tensor.type = kTfLiteString;
  CHECK_OK(TfLiteOpaqueTensorWriteStrings(opaque, texts, 3, lengths));
  for (int i = 0; i < TfLiteOpaqueTensorGetStringCount(opaque); i++) {
    CHECK_OK(TfLiteOpaqueTensorGetString(opaque, i, &text, &length));
    printf("'%.*s' of %d, in %zu bytes\n", length, text, tensor.dims->data[0], tensor.bytes);
  }
  CHECK_OK(TfLiteOpaqueTensorWriteString(opaque, text, length));  // It lies in that very tensor.
  TfLiteTensorReset(kTfLiteInt8, "copy", NULL, tensor.params, NULL, 0, kTfLiteDynamic, NULL, false,
                    &copy);
  printf("a copy of another size gives %d\n", TfLiteTensorCopy(&tensor, &copy));
  CHECK_OK(TfLiteTensorResizeMaybeCopy(tensor.bytes, &copy, false));
  CHECK_OK(TfLiteTensorCopy(&tensor, &copy));
  CHECK_OK(TfLiteOpaqueTensorGetString((TfLiteOpaqueTensor*)&copy, 0, &text, &length));
  printf("%s holds '%.*s' as type %d\n", copy.name, length, text, copy.type);
  TfLiteFloatArray* floats = TfLiteFloatArrayCreate(1);
  floats->data[0] = 0.5;
  TfLiteFloatArray* same = TfLiteFloatArrayCopy(floats);
  printf("%g in %d bytes\n", same->data[0], TfLiteFloatArrayGetSizeInBytes(same->size));
  TfLiteFloatArrayFree(floats), TfLiteFloatArrayFree(same);
  TfLiteTensorFree(&tensor), TfLiteTensorFree(&copy);
  CHECK(!tensor.dims && !tensor.data.raw && !TfLiteDelegateCreate().Prepare);
}

int main(void) {
  CASE(delegate_and_run("negations", 0));
  CASE(delegate_and_run("branches", 0));
  CASE(delegate_and_run("branches", 1));
  CASE(delegate_and_run("lstm", 0));
  CASE(strings_and_copies());
  return 0;
}
