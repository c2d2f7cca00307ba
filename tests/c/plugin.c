// An external delegate that takes every node, writes 42, and prints what is asked of it.
#include <stdio.h>

#include "tensorflow/lite/c/common.h"

static TfLiteStatus write_answer(TfLiteContext* context, TfLiteNode* node) {
  context->tensors[node->outputs->data[0]].data.f[0] = 42;
  return kTfLiteOk;
}

static TfLiteStatus take_every_node(TfLiteContext* context, TfLiteDelegate* delegate) {
  puts("applied");
  TfLiteRegistration kernel = {.invoke = write_answer, .custom_name = "Plugin"};
  TfLiteIntArray* plan;
  TF_LITE_ENSURE_STATUS(context->GetExecutionPlan(context, &plan));
  return context->ReplaceNodeSubsetsWithDelegateKernels(context, kernel, plan, delegate);
}

static TfLiteDelegate plugin = {.Prepare = take_every_node};

TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                              size_t count, void (*report)(const char*)) {
  (void)report;
  for (size_t i = 0; i < count; i++) printf("%s=%s\n", keys[i], values[i]);
  return count ? &plugin : NULL;
}

void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  puts(delegate == &plugin ? "destroyed" : "asked to destroy another delegate");
}
