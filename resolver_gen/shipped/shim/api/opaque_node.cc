// The functions of an opaque node.
#include <string.h>

#include "opaque.h"

using shim::Give;
using shim::Plain;

namespace {

const TfLiteIntArray* Inputs(const TfLiteOpaqueNode* node) {
  return node ? Plain(node)->inputs : nullptr;
}

const TfLiteIntArray* Outputs(const TfLiteOpaqueNode* node) {
  return node ? Plain(node)->outputs : nullptr;
}

int Count(const TfLiteIntArray* list) { return list ? list->size : 0; }

int At(const TfLiteIntArray* list, int index) {
  return index >= 0 && index < Count(list) ? list->data[index] : kTfLiteOptionalTensor;
}

}  // namespace

int TfLiteOpaqueNodeGetInputTensorIndex(const TfLiteOpaqueNode* node, int index) {
  return At(Inputs(node), index);
}

int TfLiteOpaqueNodeGetOutputTensorIndex(const TfLiteOpaqueNode* node, int index) {
  return At(Outputs(node), index);
}

const TfLiteOpaqueTensor* TfLiteOpaqueNodeGetInput(const TfLiteOpaqueContext* context,
                                                   const TfLiteOpaqueNode* node, int index) {
  return TfLiteOpaqueContextGetOpaqueTensor(context, At(Inputs(node), index));
}

TfLiteOpaqueTensor* TfLiteOpaqueNodeGetOutput(TfLiteOpaqueContext* context,
                                              const TfLiteOpaqueNode* node, int index) {
  return TfLiteOpaqueContextGetOpaqueTensor(context, At(Outputs(node), index));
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

TfLiteStatus TfLiteOpaqueNodeTemporaries(const TfLiteOpaqueNode* node, const int** indices,
                                         int* count) {
  return Give(node ? Plain(node)->temporaries : nullptr, indices, count);
}

TfLiteStatus TfLiteOpaqueNodeSetTemporaries(TfLiteOpaqueNode* node, const int* indices, int count) {
  if (!node || count < 0 || (count && !indices)) return kTfLiteError;
  TfLiteIntArray* list = TfLiteIntArrayCreate(count);
  if (!list) return kTfLiteError;
  if (count) memcpy(list->data, indices, count * sizeof *indices);
  TfLiteIntArrayFree(Plain(node)->temporaries);
  Plain(node)->temporaries = list;
  return kTfLiteOk;
}
