// What a TfLiteOperator's callbacks call. Each opaque type is the plain one under another name.
#include <stdio.h>

#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/c/common.h"

namespace {

TfLiteContext* Plain(const TfLiteOpaqueContext* context) {
  return reinterpret_cast<TfLiteContext*>(const_cast<TfLiteOpaqueContext*>(context));
}

const TfLiteNode* Plain(const TfLiteOpaqueNode* node) {
  return reinterpret_cast<const TfLiteNode*>(node);
}

TfLiteTensor* Plain(const TfLiteOpaqueTensor* tensor) {
  return reinterpret_cast<TfLiteTensor*>(const_cast<TfLiteOpaqueTensor*>(tensor));
}

const TfLiteIntArray* Inputs(const TfLiteOpaqueNode* node) {
  return node ? Plain(node)->inputs : nullptr;
}

const TfLiteIntArray* Outputs(const TfLiteOpaqueNode* node) {
  return node ? Plain(node)->outputs : nullptr;
}

int Count(const TfLiteIntArray* list) { return list ? list->size : 0; }

TfLiteOpaqueTensor* Operand(const TfLiteOpaqueContext* context, const TfLiteIntArray* list,
                            int index) {
  if (index < 0 || index >= Count(list)) return nullptr;
  return TfLiteOpaqueContextGetOpaqueTensor(context, list->data[index]);
}

TfLiteStatus Give(const TfLiteIntArray* list, const int** indices, int* count) {
  if (!list || !indices || !count) return kTfLiteError;
  *indices = list->data;
  *count = list->size;
  return kTfLiteOk;
}

}  // namespace

int TfLiteOpaqueTensorIsVariable(const TfLiteOpaqueTensor* tensor) {
  return tensor && Plain(tensor)->is_variable;
}

TfLiteAllocationType TfLiteOpaqueTensorGetAllocationType(const TfLiteOpaqueTensor* tensor) {
  return tensor ? Plain(tensor)->allocation_type : kTfLiteMemNone;
}

TfLiteQuantization TfLiteOpaqueTensorGetQuantization(const TfLiteOpaqueTensor* tensor) {
  return tensor ? Plain(tensor)->quantization : TfLiteQuantization{};
}

void TfLiteOpaqueTensorSetAllocationTypeToDynamic(TfLiteOpaqueTensor* tensor) {
  if (!tensor || Plain(tensor)->allocation_type == kTfLiteDynamic) return;
  TfLiteTensorDataFree(Plain(tensor));
  Plain(tensor)->allocation_type = kTfLiteDynamic;
}

const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext* context,
                                                   const TfLiteOpaqueNode* node, int index) {
  return Operand(context, Inputs(node), index);
}

TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext* context,
                                              const TfLiteOpaqueNode* node, int index) {
  return Operand(context, Outputs(node), index);
}

int TfLiteOpaqueNodeNumberOfInputs(const TfLiteOpaqueNode* node) { return Count(Inputs(node)); }

int TfLiteOpaqueNodeNumberOfOutputs(const TfLiteOpaqueNode* node) { return Count(Outputs(node)); }

void* TfLiteOpaqueNodeGetUserData(const TfLiteOpaqueNode* node) {
  return node ? Plain(node)->user_data : nullptr;
}

void* TfLiteOpaqueNodeGetBuiltinData(const TfLiteOpaqueNode* node) {
  return node ? Plain(node)->builtin_data : nullptr;
}

TfLiteStatus TfLiteOpaqueNodeGetCustomInitialData(const TfLiteOpaqueNode* node, const void** data,
                                                  int* size) {
  if (!node || !data || !size) return kTfLiteError;
  *data = Plain(node)->custom_initial_data;
  *size = Plain(node)->custom_initial_data_size;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueNodeInputs(const TfLiteOpaqueNode* node, const int** indices, int* count) {
  return Give(Inputs(node), indices, count);
}

TfLiteStatus TfLiteOpaqueNodeOutputs(const TfLiteOpaqueNode* node, const int** indices,
                                     int* count) {
  return Give(Outputs(node), indices, count);
}

TfLiteOpaqueTensor* TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext* context,
                                                       int index) {
  if (!context || static_cast<size_t>(index) >= Plain(context)->tensors_size) return nullptr;
  return reinterpret_cast<TfLiteOpaqueTensor*>(&Plain(context)->tensors[index]);
}

TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext* context,
                                             TfLiteOpaqueTensor* tensor, TfLiteIntArray* shape) {
  if (context && tensor && shape) {
    return Plain(context)->ResizeTensor(Plain(context), Plain(tensor), shape);
  }
  TfLiteIntArrayFree(shape);
  return kTfLiteError;
}

void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext* context, const char* format,
                                      va_list arguments) {
  if (!context || !format) return;
  char message[1024];
  vsnprintf(message, sizeof message, format, arguments);
  Plain(context)->ReportError(Plain(context), "%s", message);
}

void TfLiteOpaqueContextReportError(TfLiteOpaqueContext* context, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  TfLiteOpaqueContextReportErrorVa(context, format, arguments);
  va_end(arguments);
}
