// Each opaque type is the plain one under another name.
#pragma once

#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/c/common.h"

namespace shim {

inline TfLiteContext* Plain(const TfLiteOpaqueContext* context) {
  return reinterpret_cast<TfLiteContext*>(const_cast<TfLiteOpaqueContext*>(context));
}

inline TfLiteNode* Plain(const TfLiteOpaqueNode* node) {
  return reinterpret_cast<TfLiteNode*>(const_cast<TfLiteOpaqueNode*>(node));
}

inline TfLiteTensor* Plain(const TfLiteOpaqueTensor* tensor) {
  return reinterpret_cast<TfLiteTensor*>(const_cast<TfLiteOpaqueTensor*>(tensor));
}

inline TfLiteStatus Give(const TfLiteIntArray* list, const int** indices, int* count) {
  if (!list || !indices || !count) return kTfLiteError;
  *indices = list->data;
  *count = list->size;
  return kTfLiteOk;
}

}  // namespace shim
