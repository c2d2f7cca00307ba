// The functions of an opaque tensor that a plain one does not share.
#include <stdlib.h>
#include <string.h>

#include "flatbuffer.h"
#include "opaque.h"

using shim::Plain;

namespace {

// A string tensor holds a count, the offset of each string and of their end, and then the bytes.
int32_t Word(const TfLiteOpaqueTensor* tensor, int index) {
  return shim::Read<int32_t>(Plain(tensor)->data.raw + sizeof(int32_t) * index);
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

void TfLiteOpaqueTensorSetNonCpuAllocation(TfLiteOpaqueTensor* tensor) {
  if (tensor) Plain(tensor)->allocation_type = kTfLiteNonCpu;
}

TfLiteStatus TfLiteOpaqueTensorGetNumDimsSignature(const TfLiteOpaqueTensor* tensor,
                                                   int32_t* rank) {
  if (!tensor || !rank) return kTfLiteError;
  const TfLiteIntArray* signature = Plain(tensor)->dims_signature;
  *rank = signature ? signature->size : -1;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorGetDimSignature(const TfLiteOpaqueTensor* tensor, int32_t axis,
                                               int32_t* length) {
  const TfLiteIntArray* signature = TfLiteTensorGetDimsSignature(Plain(tensor));
  if (!signature || !length || axis < 0 || axis >= signature->size) return kTfLiteError;
  *length = signature->data[axis];
  return kTfLiteOk;
}

int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor) {
  const bool has_count =
      tensor && Plain(tensor)->data.raw && Plain(tensor)->bytes >= sizeof(int32_t);
  return has_count ? Word(tensor, 0) : 0;
}

TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index,
                                         const char** text, int* length) {
  if (!text || !length || index < 0 || index >= TfLiteOpaqueTensorGetStringCount(tensor)) {
    return kTfLiteError;
  }
  const int32_t start = Word(tensor, index + 1);
  *length = Word(tensor, index + 2) - start;
  *text = Plain(tensor)->data.raw + start;
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* opaque, const char* const* texts,
                                            int count, const int* lengths) {
  if (!opaque || count < 0 || (count && (!texts || !lengths))) return kTfLiteError;
  const size_t table = sizeof(int32_t) * (size_t{2} + count);
  size_t size = table;
  for (int i = 0; i < count; ++i) {
    if (lengths[i] && !texts[i]) return kTfLiteError;
    size += static_cast<uint32_t>(lengths[i]);
  }
  auto* words = static_cast<int32_t*>(size <= INT32_MAX ? malloc(size) : nullptr);
  TfLiteIntArray* dims = words ? TfLiteIntArrayCreate(1) : nullptr;
  if (!dims) return free(words), kTfLiteError;
  char* const bytes = reinterpret_cast<char*>(words);
  dims->data[0] = words[0] = count;
  words[1] = table;
  for (int i = 0; i < count; ++i) {
    if (lengths[i]) memcpy(bytes + words[i + 1], texts[i], lengths[i]);
    words[i + 2] = words[i + 1] + lengths[i];
  }
  TfLiteTensor* tensor = Plain(opaque);  // The strings may have been its own, so it is reset last.
  TfLiteTensorReset(tensor->type, tensor->name, dims, tensor->params, bytes, size, kTfLiteDynamic,
                    tensor->allocation, tensor->is_variable, tensor);
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* text,
                                           int length) {
  return TfLiteOpaqueTensorWriteStrings(tensor, &text, 1, &length);
}
