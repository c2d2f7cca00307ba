// Uses each macro that the headers have for custom ops, in C and in C++.
#include "tensorflow/lite/c/c_api_opaque.h"

TfLiteStatus check_tensor(TfLiteContext* context, const TfLiteTensor* tensor) {
  TF_LITE_ENSURE(context, tensor->dims);
  TF_LITE_ENSURE_MSG(context, tensor->name, "it has no name");
  TF_LITE_ENSURE_EQ(context, tensor->bytes, sizeof(float));
  TF_LITE_ENSURE_TYPES_EQ(context, tensor->type, kTfLiteFloat32);
  TF_LITE_ENSURE_NEAR(context, tensor->params.scale, 1, 0.01);
  TF_LITE_ENSURE_STATUS(context->AddTensors(context, 1, NULL));
  TF_LITE_ENSURE_OK(context, context->AddTensors(context, 1, NULL));
  TF_LITE_KERNEL_LOG(context, "checked");
  TF_LITE_MAYBE_KERNEL_LOG(context, "checked %s", tensor->name);
  return kTfLiteOk;
}

TfLiteStatus check_opaque_tensor(TfLiteOpaqueContext* context, const TfLiteOpaqueTensor* tensor) {
  TF_LITE_OPAQUE_ENSURE(context, TfLiteOpaqueTensorData(tensor));
  TF_LITE_OPAQUE_ENSURE_MSG(context, TfLiteOpaqueTensorName(tensor), "it has no name");
  TF_LITE_OPAQUE_ENSURE_EQ(context, TfLiteOpaqueTensorNumDims(tensor), 1);
  TF_LITE_OPAQUE_ENSURE_TYPES_EQ(context, TfLiteOpaqueTensorType(tensor), kTfLiteFloat32);
  TF_LITE_OPAQUE_ENSURE_NEAR(context, TfLiteOpaqueTensorGetQuantizationParams(tensor).scale, 1,
                             0.01);
  TF_LITE_OPAQUE_KERNEL_LOG(context, "checked");
  return kTfLiteOk;
}
