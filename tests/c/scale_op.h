// A custom op that multiplies by the byte in its options, written for both kinds of registration.
#ifndef TESTS_C_SCALE_OP_H_
#define TESTS_C_SCALE_OP_H_

#include "tensorflow/lite/c/c_api_opaque.h"

static int live_scale_ops;

static inline void* scale_init(TfLiteContext* context, const char* options, size_t length) {
  (void)context;
  float* factor = malloc(sizeof(float));
  *factor = length ? options[0] : 1;
  live_scale_ops++;
  return factor;
}

static inline void scale_free(TfLiteContext* context, void* factor) {
  (void)context;
  free(factor);
  live_scale_ops--;
}

static inline TfLiteStatus scale_prepare(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* input = &context->tensors[node->inputs->data[0]];
  TfLiteTensor* output = &context->tensors[node->outputs->data[0]];
  TF_LITE_ENSURE_EQ(context, input->dims->size, 2);
  return context->ResizeTensor(context, output, TfLiteIntArrayCopy(input->dims));
}

static inline TfLiteStatus scale_invoke(TfLiteContext* context, TfLiteNode* node) {
  const TfLiteTensor* input = &context->tensors[node->inputs->data[0]];
  TfLiteTensor* output = &context->tensors[node->outputs->data[0]];
  for (size_t i = 0; i < input->bytes / sizeof(float); i++) {
    output->data.f[i] = input->data.f[i] * *(float*)node->user_data;
  }
  return kTfLiteOk;
}

// Fits each version of TfLiteRegistration.
#define SCALE_OP                         \
  {.init = scale_init,                   \
   .free = scale_free,                   \
   .prepare = scale_prepare,             \
   .invoke = scale_invoke,               \
   .builtin_code = kTfLiteBuiltinCustom, \
   .custom_name = "Scale",               \
   .version = 1}

static inline void* opaque_init(TfLiteOpaqueContext* context, const char* options, size_t length) {
  (void)context;
  return scale_init(NULL, options, length);
}

static inline void opaque_free(TfLiteOpaqueContext* context, void* factor) {
  (void)context;
  scale_free(NULL, factor);
}

static inline TfLiteStatus opaque_prepare(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  if (TfLiteOpaqueTensorNumDims(input) != 2) {
    TfLiteOpaqueContextReportError(context, "Scale needs %d axes", 2);
    return kTfLiteError;
  }
  TfLiteIntArray* dims = TfLiteIntArrayCreate(2);
  for (int i = 0; i < 2; i++) dims->data[i] = TfLiteOpaqueTensorDim(input, i);
  return TfLiteOpaqueContextResizeTensor(context, TfLiteOpaqueNodeGetOutput(context, node, 0),
                                         dims);
}

static inline TfLiteStatus opaque_invoke(TfLiteOpaqueContext* context, TfLiteOpaqueNode* node) {
  const TfLiteOpaqueTensor* input = TfLiteOpaqueNodeGetInput(context, node, 0);
  const float* from = TfLiteOpaqueTensorData(input);
  float* to = TfLiteOpaqueTensorData(TfLiteOpaqueNodeGetOutput(context, node, 0));
  for (size_t i = 0; i < TfLiteOpaqueTensorByteSize(input) / sizeof(float); i++) {
    to[i] = from[i] * *(float*)TfLiteOpaqueNodeGetUserData(node);
  }
  return kTfLiteOk;
}

static inline TfLiteRegistrationExternal* opaque_scale_op(void) {
  TfLiteRegistrationExternal* op =
      TfLiteRegistrationExternalCreate(kTfLiteBuiltinCustom, "Scale", 1);
  TfLiteRegistrationExternalSetInit(op, opaque_init);
  TfLiteRegistrationExternalSetFree(op, opaque_free);
  TfLiteRegistrationExternalSetPrepare(op, opaque_prepare);
  TfLiteRegistrationExternalSetInvoke(op, opaque_invoke);
  return op;
}

#endif  // TESTS_C_SCALE_OP_H_
