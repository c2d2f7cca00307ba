// Prints what the library answers to calls, right and wrong, whose result upstream defines.
// It runs in the folder of models that support/c_cases.py writes.
#include <string.h>

#include "cases.h"
#include "client.h"
#include "scale_op.h"

#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
#define SHOW_TEXT(text) show_text(#text, text)

static TfLiteInterpreterOptions* options;
static TfLiteInterpreter* interpreter;
static char reports[4096];
static const TfLiteRegistration scale = SCALE_OP;

static void show_text(const char* label, const char* text) {
  printf("%s = %s\n", label, text ? text : "NULL");
}

static void show_tensor(const TfLiteTensor* tensor) {
  TfLiteQuantizationParams params = TfLiteTensorQuantizationParams(tensor);
  printf("%s: %s, %zu bytes, scale %g, zero %d, shape", TfLiteTensorName(tensor),
         TfLiteTypeGetName(TfLiteTensorType(tensor)), TfLiteTensorByteSize(tensor), params.scale,
         params.zero_point);
  for (int i = 0; i < TfLiteTensorNumDims(tensor); i++) printf(" %d", TfLiteTensorDim(tensor, i));
  puts("");
}

static void show_floats(const TfLiteTensor* tensor) {
  show_tensor(tensor);
  for (size_t i = 0; i < tensor->bytes / sizeof(float); i++) printf(" %g", tensor->data.f[i]);
  puts("");
}

static void show_run(void) {
  TfLiteStatus allocation = TfLiteInterpreterAllocateTensors(interpreter);
  SHOW(allocation);
  if (allocation != kTfLiteOk) return;
  TfLiteStatus invocation = fill_and_invoke(interpreter, 0);
  SHOW(invocation);
  if (invocation == kTfLiteOk) show_floats(TfLiteInterpreterGetOutputTensor(interpreter, 0));
}

static void collect(void* log, const char* format, va_list args) {
  size_t used = strlen(log);
  vsnprintf((char*)log + used, sizeof reports - used, format, args);
}

// The wording is the library's own, so only whether there was any is compared.
static bool reported(void) {
  bool any = reports[0];
  reports[0] = 0;
  return any;
}

static void show_life(const char* path) {
  SHOW((interpreter = create(path, options)) != NULL);
  if (interpreter) show_run();
  SHOW(live_scale_ops);
  TfLiteInterpreterDelete(interpreter);
  SHOW(live_scale_ops);
}

static void arrays_and_names(void) {
  SHOW(TfLiteSchemaVersion());
  for (int type = 0; type <= kTfLiteInt4; type++) SHOW_TEXT(TfLiteTypeGetName(type));
  SHOW(TfLiteIntArrayGetSizeInBytes(3));
  TfLiteIntArray* array = TfLiteIntArrayCreate(2);
  array->data[0] = 4;
  array->data[1] = 5;
  TfLiteIntArray* copy = TfLiteIntArrayCopy(array);
  SHOW(TfLiteIntArrayEqual(array, copy));
  copy->data[1] = 6;
  SHOW(TfLiteIntArrayEqual(array, copy));
  SHOW(TfLiteIntArrayEqualsArray(array, 1, copy->data));
  SHOW(TfLiteIntArrayEqual(array, NULL));
  SHOW(TfLiteIntArrayEqual(NULL, NULL));
  SHOW(TfLiteIntArrayEqualsArray(NULL, 0, NULL));
  SHOW(TfLiteIntArrayCopy(NULL) == NULL);
  TfLiteIntArrayFree(array);
  TfLiteIntArrayFree(copy);
}

static void harmless_nulls(void) {
  TfLiteModelDelete(NULL);
  TfLiteInterpreterOptionsDelete(NULL);
  TfLiteInterpreterDelete(NULL);
  TfLiteSignatureRunnerDelete(NULL);
  TfLiteRegistrationExternalDelete(NULL);
  TfLiteIntArrayFree(NULL);
  SHOW(TfLiteModelCreate(NULL, 100) == NULL);
  SHOW(TfLiteModelCreateFromFile(NULL) == NULL);
  SHOW(TfLiteInterpreterModifyGraphWithDelegate(create("add", options), NULL));
  SHOW(TfLiteInterpreterCreate(NULL, NULL) == NULL);
  SHOW(TfLiteInterpreterCreate(NULL, options) == NULL);
  SHOW(TfLiteRegistrationExternalGetVersion(NULL));
}

static void absent_file(void) {
  SHOW(TfLiteModelCreateFromFile("absent") == NULL);
  SHOW(TfLiteModelCreateFromFileWithErrorReporter("absent", collect, reports) == NULL);
  SHOW(reported());
}

static void damaged_model(void) {
  size_t size;
  char* data = read_file("add", &size);
  for (size_t kept = 0; kept < size / 2; kept += 37) {
    SHOW(TfLiteModelCreateWithErrorReporter(data, kept, collect, reports) == NULL);
    SHOW(reported());
  }
  data[4] = 'X';
  SHOW(TfLiteModelCreate(data, size) == NULL);
  data[4] = 'T';
  data[3] = 0x7f;
  SHOW(TfLiteModelCreate(data, size) == NULL);
}

static void model_in_a_buffer(void) {
  size_t size;
  char* data = read_file("add", &size);
  TfLiteModel* model = TfLiteModelCreateWithErrorReporter(data, size, collect, reports);
  for (int use = 0; use < 2; use++) {
    interpreter = TfLiteInterpreterCreate(model, NULL);
    show_run();
    TfLiteInterpreterDelete(interpreter);
  }
  SHOW(reported());
}

static void tensors(const char* path) {
  interpreter = allocated(path, options);
  SHOW(TfLiteInterpreterGetInputTensorCount(interpreter));
  SHOW(TfLiteInterpreterGetOutputTensorCount(interpreter));
  SHOW(TfLiteInterpreterInputTensorIndices(interpreter)[0]);
  SHOW(TfLiteInterpreterOutputTensorIndices(interpreter)[0]);
  SHOW(TfLiteInterpreterGetInputTensorIndex(interpreter, 0));
  SHOW(TfLiteInterpreterGetOutputTensorIndex(interpreter, 0));
  show_tensor(TfLiteInterpreterGetInputTensor(interpreter, 0));
  show_tensor(TfLiteInterpreterGetOutputTensor(interpreter, 0));
  show_tensor(TfLiteInterpreterGetTensor(interpreter, 1));
  SHOW(TfLiteInterpreterGetTensor(interpreter, -1) == NULL);
  SHOW(TfLiteInterpreterGetTensor(interpreter, 9999) == NULL);
}

static void copies(void) {
  float values[7] = {1, 2, 3, 4, 5, 6, 7}, back[7] = {0};
  TfLiteTensor* tensor = TfLiteInterpreterGetInputTensor(allocated("add", options), 0);
  for (size_t size = 0; size <= sizeof values; size += sizeof(float)) {
    SHOW(TfLiteTensorCopyFromBuffer(tensor, values, size));
    SHOW(TfLiteTensorCopyToBuffer(tensor, back, size));
    SHOW(back[0] + back[5] + back[6]);
  }
}

static void invoke_before_allocate(void) {
  interpreter = create("add", options);
  SHOW(TfLiteTensorData(TfLiteInterpreterGetInputTensor(interpreter, 0)) == NULL);
  SHOW(TfLiteInterpreterInvoke(interpreter));
  SHOW(reported());
  show_run();
}

static void resize(void) {
  interpreter = allocated("add", options);
  const int dims[] = {4, 3};
  for (int i = 0; i < 2; i++) SHOW(TfLiteInterpreterResizeInputTensor(interpreter, i, dims, 2));
  SHOW(TfLiteInterpreterInvoke(interpreter));
  show_run();
  for (int i = 0; i < 2; i++) SHOW(TfLiteInterpreterResizeInputTensor(interpreter, i, NULL, 0));
  show_run();
}

static void shapes_that_do_not_fit(void) {
  interpreter = create("add", options);
  const int dims[] = {5, 7};
  SHOW(TfLiteInterpreterResizeInputTensor(interpreter, 0, dims, 2));
  SHOW(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk);
  SHOW(reported());
  SHOW(TfLiteInterpreterInvoke(interpreter));
}

static void threads(int count) {
  TfLiteInterpreterOptionsSetNumThreads(options, count);
  show_life("add");
}

static void copied_options(void) {
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", &scale, 1, 1);
  TfLiteInterpreterOptions* original = options;
  options = TfLiteInterpreterOptionsCopy(original);
  TfLiteInterpreterOptionsDelete(original);
  show_life("scale");
}

static void signature_names(const char* path) {
  interpreter = create(path, options);
  SHOW(TfLiteInterpreterGetSignatureCount(interpreter));
  for (int i = -1; i < 3; i++) SHOW_TEXT(TfLiteInterpreterGetSignatureKey(interpreter, i));
  SHOW(TfLiteInterpreterGetSignatureRunner(interpreter, "absent") == NULL);
}

static void signature_runner(const char* key) {
  TfLiteSignatureRunner* runner =
      TfLiteInterpreterGetSignatureRunner(create("signatures", options), key);
  SHOW(TfLiteSignatureRunnerGetInputCount(runner));
  SHOW(TfLiteSignatureRunnerGetOutputCount(runner));
  for (int i = -1; i < 2; i++) {
    SHOW_TEXT(TfLiteSignatureRunnerGetInputName(runner, i));
    SHOW_TEXT(TfLiteSignatureRunnerGetOutputName(runner, i));
  }
  SHOW(TfLiteSignatureRunnerGetInputTensor(runner, "absent") == NULL);
  SHOW(TfLiteSignatureRunnerGetOutputTensor(runner, "absent") == NULL);
  SHOW(TfLiteSignatureRunnerAllocateTensors(runner));
  const int more_rows[] = {3, 4}, more_columns[] = {1, 5};
  SHOW(TfLiteSignatureRunnerResizeInputTensor(runner, "absent", more_rows, 2));
  SHOW(TfLiteSignatureRunnerResizeInputTensor(runner, "x", more_columns, 2));
  SHOW(TfLiteSignatureRunnerResizeInputTensor(runner, "x", more_rows, 1));
  SHOW(TfLiteSignatureRunnerResizeInputTensor(runner, "x", more_rows, 2));
  SHOW(TfLiteSignatureRunnerInvoke(runner));
  SHOW(TfLiteSignatureRunnerAllocateTensors(runner));
  fill(TfLiteSignatureRunnerGetInputTensor(runner, "x"), 0);
  SHOW(TfLiteSignatureRunnerInvoke(runner));
  show_floats(TfLiteSignatureRunnerGetOutputTensor(runner, "y"));
  TfLiteSignatureRunnerDelete(runner);
}

static TfLiteStatus cancel_once(TfLiteContext* context, TfLiteNode* node) {
  static int calls;
  if (calls++ == 0) SHOW(TfLiteInterpreterCancel(interpreter));
  return scale_invoke(context, node);
}

static void cancellation(bool enable) {
  TfLiteRegistration cancelling = SCALE_OP;
  cancelling.invoke = cancel_once;
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", &cancelling, 1, 1);
  SHOW(TfLiteInterpreterOptionsEnableCancellation(options, enable));
  interpreter = create("scale", options);
  show_run();
  show_run();
  SHOW(TfLiteInterpreterCancel(interpreter));
  show_run();
  SHOW(TfLiteSignatureRunnerCancel(TfLiteInterpreterGetSignatureRunner(interpreter, "scale")));
}

static void custom_op(int min_version, int max_version) {
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", &scale, min_version, max_version);
  show_life("scale");
  SHOW(reported());
}

static void opaque_custom_op(void) {
  TfLiteRegistrationExternal* op = opaque_scale_op();
  SHOW(TfLiteRegistrationExternalGetBuiltInCode(op));
  SHOW(TfLiteRegistrationExternalGetVersion(op));
  SHOW_TEXT(TfLiteRegistrationExternalGetCustomName(op));
  TfLiteInterpreterOptionsAddRegistrationExternal(options, op);
  show_life("scale");
  interpreter = create("scale", options);
  const int one_axis[] = {4};
  SHOW(TfLiteInterpreterResizeInputTensor(interpreter, 0, one_axis, 1));
  show_run();
  SHOW(strstr(reports, "Scale needs 2 axes") != NULL);
}

static TfLiteStatus describe_node(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const int* indices;
  const void* data;
  int count;
  SHOW(TfLiteOpaqueNodeNumberOfInputs(node));
  SHOW(TfLiteOpaqueNodeNumberOfOutputs(node));
  SHOW(TfLiteOpaqueNodeGetBuiltinData(node) == NULL);
  SHOW(TfLiteOpaqueNodeGetCustomInitialData(node, &data, &count));
  printf("%d bytes from %d\n", count, *(const char*)data);
  SHOW(TfLiteOpaqueNodeInputs(node, &indices, &count));
  printf("%d inputs from %d\n", count, indices[0]);
  SHOW(TfLiteOpaqueNodeOutputs(node, &indices, &count));
  printf("%d outputs from %d\n", count, indices[0]);
  TfLiteOpaqueTensor* output = TfLiteOpaqueContextGetOpaqueTensor(context, indices[0]);
  SHOW_TEXT(TfLiteOpaqueTensorName(output));
  SHOW(TfLiteOpaqueTensorType(output));
  SHOW(TfLiteOpaqueTensorIsVariable(output));
  SHOW(TfLiteOpaqueTensorGetAllocationType(output));
  SHOW(TfLiteOpaqueTensorGetQuantization(output).type);
  SHOW(TfLiteOpaqueTensorGetQuantizationParams(output).zero_point);
  float values[4];
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  SHOW(TfLiteOpaqueTensorCopyToBuffer(input, values, 1));
  SHOW(TfLiteOpaqueTensorCopyFromBuffer(output, values, 1));
  SHOW(TfLiteOpaqueTensorCopyToBuffer(input, values, sizeof values));
  return TfLiteOpaqueTensorCopyFromBuffer(output, values, sizeof values);
}

static void opaque_accessors(void) {
  TfLiteRegistrationExternal* op = opaque_scale_op();
  TfLiteRegistrationExternalSetInvoke(op, describe_node);
  TfLiteInterpreterOptionsAddRegistrationExternal(options, op);
  show_life("scale");
}

static void replaced_builtin(void) {
  TfLiteRegistration first_operand = {.prepare = scale_prepare};
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &first_operand, 1, 1);
  interpreter = create("integers", options);  // XNNPACK would take a float node from any kernel.
  const int one_axis[] = {3};
  SHOW(TfLiteInterpreterResizeInputTensor(interpreter, 0, one_axis, 1));
  SHOW(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteOk);
  SHOW(strstr(reports, "input->dims->size") != NULL);
}

static void selected_ops_only(void) {
  TfLiteInterpreterOptionsAddCustomOp(options, "Scale", &scale, 1, 1);
  SHOW(TfLiteInterpreterCreateWithSelectedOps(TfLiteModelCreateFromFile("add"), options) == NULL);
  SHOW(reported());
  interpreter = TfLiteInterpreterCreateWithSelectedOps(TfLiteModelCreateFromFile("scale"), options);
  show_run();
}

// Defines a case in which callbacks find the custom op, and no builtin.
#define RESOLVER_CASE(name, Registration, Code, set, op)                                           \
  static const Registration* name##_builtin(void* found, Code code, int version) {                 \
    printf("asked for builtin %d, version %d, with data %d\n", (int)code, version, found != NULL); \
    return NULL;                                                                                   \
  }                                                                                                \
  static const Registration* name##_custom(void* found, const char* custom, int version) {         \
    return strcmp(custom, "Scale") == 0 && version == 1 ? found : NULL;                            \
  }                                                                                                \
  static void name(void) {                                                                         \
    set(options, name##_builtin, name##_custom, (void*)op);                                        \
    show_life("scale");                                                                            \
    show_life("add");                                                                              \
  }

static const TfLiteRegistration_V1 scale_v1 = SCALE_OP;
static const TfLiteRegistration_V2 scale_v2 = SCALE_OP;
static const TfLiteRegistration_V3 scale_v3 = SCALE_OP;
RESOLVER_CASE(resolver, TfLiteRegistration, TfLiteBuiltinOperator,
              TfLiteInterpreterOptionsSetOpResolver, &scale)
RESOLVER_CASE(resolver_v1, TfLiteRegistration_V1, TfLiteBuiltinOperator,
              TfLiteInterpreterOptionsSetOpResolverV1, &scale_v1)
RESOLVER_CASE(resolver_v2, TfLiteRegistration_V2, TfLiteBuiltinOperator,
              TfLiteInterpreterOptionsSetOpResolverV2, &scale_v2)
RESOLVER_CASE(resolver_v3, TfLiteRegistration_V3, TfLiteBuiltinOperator,
              TfLiteInterpreterOptionsSetOpResolverV3, &scale_v3)
RESOLVER_CASE(opaque_resolver, TfLiteRegistrationExternal, int,
              TfLiteInterpreterOptionsSetOpResolverExternal, opaque_scale_op())

static void resolver_with_fallback(void) {
  TfLiteInterpreterOptionsSetOpResolverExternalWithFallback(
      options, opaque_resolver_builtin, NULL, resolver_builtin, resolver_custom, (void*)&scale);
  show_life("scale");
  show_life("add");
}

static void variables(void) {
  interpreter = allocated("lstm", options);
  uint64_t first = digest(interpreter, 0);
  SHOW(digest(interpreter, 0) == first);
  SHOW(TfLiteInterpreterResetVariableTensors(interpreter));
  SHOW(digest(interpreter, 0) == first);
}

static void string_tensor(void) {
  TfLiteTensor* text = TfLiteInterpreterGetInputTensor(allocated("strings", options), 0);
  SHOW(text->allocation_type);
  SHOW(TfLiteTensorRealloc(40, text));
  SHOW(TfLiteTensorByteSize(text));
  SHOW(TfLiteTensorData(text) == NULL);
  TfLiteTensorDataFree(text);
  SHOW(TfLiteTensorData(text) == NULL);
}

static TfLiteStatus prepare_as_told(TfLiteContext* context, TfLiteDelegate* delegate) {
  (void)context;
  puts("the delegate was prepared");
  return *(TfLiteStatus*)delegate->data_;
}

static void delegate(TfLiteStatus status) {
  TfLiteDelegate idle = {.data_ = &status, .Prepare = prepare_as_told};
  interpreter = create("add", options);
  SHOW(TfLiteInterpreterModifyGraphWithDelegate(interpreter, &idle));
  show_run();
  TfLiteInterpreterOptionsAddDelegate(options, &idle);
  show_life("add");
}

static TfLiteStatus fail_to_run(TfLiteContext* context, TfLiteNode* node) {
  (void)context;
  (void)node;
  return kTfLiteError;
}

static TfLiteStatus take_every_node(TfLiteContext* context, TfLiteDelegate* delegate) {
  TfLiteRegistration kernel = {.invoke = fail_to_run, .custom_name = "Broken"};
  TfLiteIntArray* plan;
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  return context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, plan, delegate);
}

static void delegate_fallback(bool enable) {
  TfLiteDelegate broken = {.Prepare = take_every_node};
  TfLiteInterpreterOptionsAddDelegate(options, &broken);
  TfLiteInterpreterOptionsSetEnableDelegateFallback(options, enable);
  interpreter = create("add", options);
  show_run();
  show_run();
}

int main(void) {
  options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, collect, reports);
  CASE(arrays_and_names());
  CASE(harmless_nulls());
  CASE(absent_file());
  CASE(damaged_model());
  CASE(model_in_a_buffer());
  CASE(tensors("add"));
  CASE(tensors("quantized"));
  CASE(copies());
  CASE(invoke_before_allocate());
  CASE(resize());
  CASE(shapes_that_do_not_fit());
  CASE(threads(-2));
  CASE(threads(-1));
  CASE(threads(0));
  CASE(threads(2));
  CASE(copied_options());
  CASE(signature_names("add"));
  CASE(signature_names("signatures"));
  CASE(signature_runner("double"));
  CASE(signature_runner("square"));
  CASE(cancellation(true));
  CASE(cancellation(false));
  CASE(custom_op(1, 1));
  CASE(custom_op(2, 3));
  CASE(opaque_custom_op());
  CASE(opaque_accessors());
  CASE(replaced_builtin());
  CASE(selected_ops_only());
  CASE(resolver());
  CASE(resolver_v1());
  CASE(resolver_v2());
  CASE(resolver_v3());
  CASE(opaque_resolver());
  CASE(resolver_with_fallback());
  CASE(variables());
  CASE(string_tensor());
  CASE(delegate(kTfLiteOk));
  CASE(delegate(kTfLiteError));
  CASE(delegate_fallback(true));
  CASE(delegate_fallback(false));
  return 0;
}
