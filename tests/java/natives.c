// The natives that upstream's tests and ours declare for themselves.
#include <jni.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/lite/c/common.h"

#define NATIVE(Result, name) JNIEXPORT Result Java_org_tensorflow_lite_##name(void)

NATIVE(void, TestInit_initTfLiteForTest) {}
NATIVE(jboolean, SupportedFeatures_supportsCancellation) { return 1; }
NATIVE(jboolean, SupportedFeatures_supportsXnnpack) { return 1; }
NATIVE(jboolean, SupportedFeatures_supportsAllowFp16PrecisionForFp32) { return 1; }
NATIVE(jboolean, SupportedFeatures_supportsSignatures) { return 1; }

NATIVE(jlong, Cases_heapInUse) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

static TfLiteStatus shape_as_input(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteIntArray* dims = context->tensors[node->inputs->data[0]].dims;
  const size_t size = sizeof *dims + dims->size * sizeof(int);
  return context->ResizeTensor(context, &context->tensors[node->outputs->data[0]],
                               memcpy(malloc(size), dims, size));
}

static TfLiteStatus give_sevens(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* output = &context->tensors[node->outputs->data[0]];
  for (size_t i = 0; i < output->bytes / sizeof(float); i++) output->data.f[i] = 7;
  return kTfLiteOk;
}

static TfLiteStatus take_everything(TfLiteContext* context, TfLiteDelegate* self) {
  const TfLiteRegistration kernel = {.prepare = shape_as_input, .invoke = give_sevens};
  TfLiteIntArray* plan;
  if (context->GetExecutionPlan(context, &plan)) return kTfLiteError;
  if (context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, plan, self)) {
    return kTfLiteError;
  }
  for (size_t i = 0; i < context->tensors_size; i++) {
    context->tensors[i].delegate = self;
    context->tensors[i].buffer_handle = i;
  }
  return kTfLiteOk;
}

static TfLiteStatus refuse(TfLiteContext* context, TfLiteDelegate* self) {
  (void)context, (void)self;
  return kTfLiteError;
}

static TfLiteDelegate sevens = {.Prepare = take_everything,
                                .flags = kTfLiteDelegateFlagsAllowDynamicTensors};
static TfLiteDelegate refusing = {.Prepare = refuse};

NATIVE(jlong, InterpreterTest_getNativeHandleForDelegate) { return (jlong)&sevens; }
NATIVE(jlong, InterpreterTest_getNativeHandleForInvalidDelegate) { return (jlong)&refusing; }
NATIVE(jlong, Cases_sevens) { return (jlong)&sevens; }
