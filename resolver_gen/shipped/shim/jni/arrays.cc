#include "arrays.h"

#include <stdio.h>

#include "memory.h"

namespace java {
namespace {

struct Element {
  uint8_t type, primitive, size;
  char descriptor[4];  // Of the method that unboxes one.
  char method[13];
};

constexpr Element kElements[] = {
    {kTfLiteFloat32, kFloat, 4, "()F", "floatValue"}, {kTfLiteInt32, kInt, 4, "()I", "intValue"},
    {kTfLiteInt16, kShort, 2, "()S", "shortValue"},   {kTfLiteInt64, kLong, 8, "()J", "longValue"},
    {kTfLiteInt8, kByte, 1, "()B", "byteValue"},      {kTfLiteUInt8, kByte, 1, "()B", "byteValue"},
    {kTfLiteBool, kBoolean, 1, "()Z", "booleanValue"}};

const Element* ElementOf(Env* env, const TfLiteTensor& tensor) {
  for (const Element& element : kElements) {
    if (element.type == tensor.type) return &element;
  }
  env->Throw(kUnsupported, "DataType error: Java has no array for the type %d.", tensor.type);
  return nullptr;
}

// Java goes by a shape that it has kept, which a dynamic tensor may have left.
bool IsArrayOf(Env* env, Object array, int rank, const char* element) {
  constexpr int kMostAxes = 255;
  char type[kMostAxes + 24];
  if (rank > kMostAxes) return false;
  memset(type, '[', rank);
  strcpy(type + rank, element);
  return env->IsA(array, type);
}

bool Mismatch(Env* env, const TfLiteTensor& tensor) {
  return env->Throw(kIllegalState, "Internal error: the Java object does not fit the tensor (%s).",
                    tensor.name ? tensor.name : "");
}

// Visits, in order, what lies `depth` arrays down. It holds one reference for each level.
template <typename Visit>
bool Walk(Env* env, Object object, int depth, Visit& visit) {
  if (!object) return env->Throw(kNullPointer, "An array holds a null.");
  if (!depth) return visit(object);
  for (int i = 0, size = env->GetArrayLength(object); i < size; ++i) {
    if (!Walk(env, Local(env, env->GetObjectArrayElement(object, i)), depth - 1, visit)) {
      return false;
    }
  }
  return true;
}

void CopyNumbers(Env* env, const TfLiteTensor& tensor, Object array, bool to_java) {
  const Element* element = ElementOf(env, tensor);
  if (!element) return;
  char* next = tensor.data.raw;
  size_t left = next ? tensor.bytes : 0;
  auto copy = [&](Object row) {
    const size_t count = env->GetArrayLength(row), size = count * element->size;
    if (size > left) return Mismatch(env, tensor);
    const auto kind = static_cast<Primitive>(element->primitive);
    if (to_java) {
      env->SetArrayRegion(kind, row, count, next);
    } else {
      env->GetArrayRegion(kind, row, count, next);
    }
    next += size, left -= size;
    return !env->ExceptionCheck();
  };
  const int rank = tensor.dims->size;
  IsArrayOf(env, array, rank, element->descriptor + 2) ? Walk(env, array, rank - 1, copy)
                                                       : Mismatch(env, tensor);
}

// A string tensor holds a count, an offset for each string and for the end, and then the bytes.
void ReadStrings(Env* env, const TfLiteTensor& tensor, Object array) {
  const auto* words = reinterpret_cast<const uint32_t*>(tensor.data.raw);
  const size_t word_count = words ? tensor.bytes / sizeof *words : 0;
  size_t next = 0;
  auto fill = [&](Object row) {
    for (int i = 0, size = env->GetArrayLength(row); i < size; ++i, ++next) {
      if (next + 3 > word_count || next >= words[0]) return Mismatch(env, tensor);
      const uint32_t start = words[next + 1], end = words[next + 2];
      if (start > end || end > tensor.bytes) return Mismatch(env, tensor);
      char* ended = static_cast<char*>(calloc(end - start + 1ul, 1));
      if (!env->HandleOf(ended)) return false;
      memcpy(ended, tensor.data.raw + start, end - start);
      const Local string(env, env->NewStringUTF(ended));
      free(ended);
      if (string) env->SetObjectArrayElement(row, i, string);
      if (env->ExceptionCheck()) return false;
    }
    return true;
  };
  const int rank = tensor.dims->size;
  const bool fits =
      IsArrayOf(env, array, rank, "Ljava/lang/String;") || IsArrayOf(env, array, rank, "[B");
  fits ? Walk(env, array, rank - 1, fill) : Mismatch(env, tensor);
}

// As in upstream, a String is stored with its NUL, and a byte array as it is.
void WriteStrings(Env* env, TfLiteTensor& tensor, Object source, int rank) {
  const bool are_bytes = IsArrayOf(env, source, rank, "[B");
  if (!are_bytes &&
      !IsArrayOf(env, source, rank, rank ? "Ljava/lang/String;" : "java/lang/String")) {
    Mismatch(env, tensor);
    return;
  }
  shim::List<uint32_t> ends;
  char* bytes = nullptr;
  size_t size = 0, room = 0;
  const auto reserve = [&](size_t more) -> char* {
    if (size + more >= room) {
      void* larger = size + more < INT32_MAX / 2 ? realloc(bytes, room = 2 * (size + more) + 1) : 0;
      if (!env->HandleOf(larger)) return nullptr;
      bytes = static_cast<char*>(larger);
    }
    return ends.Add(size += more) || env->HandleOf(nullptr) ? bytes + size - more : nullptr;
  };
  auto add = [&](Object item) -> bool {
    if (are_bytes) {
      const int length = env->GetArrayLength(item);
      char* place = reserve(length);
      if (place) env->GetArrayRegion(kByte, item, length, place);
      return place && !env->ExceptionCheck();
    }
    const Text text(env, item);
    char* place = text ? reserve(strlen(text) + 1) : nullptr;
    return place && strcpy(place, text);
  };
  if (Walk(env, source, rank, add)) {
    const size_t header = (ends.size() + 2) * sizeof(uint32_t);
    TfLiteTensorRealloc(header + size, &tensor);
    if (tensor.bytes == header + size && tensor.data.raw) {
      auto* word = reinterpret_cast<uint32_t*>(tensor.data.raw);
      *word++ = ends.size(), *word++ = header;
      for (const uint32_t end : ends) *word++ = header + end;
      if (size) memcpy(word, bytes, size);
    } else {
      Mismatch(env, tensor);
    }
  }
  free(bytes);
}

bool HasAxes(Env* env, const TfLiteTensor& tensor) {
  return tensor.dims->size ||
         env->Throw(kIllegalArgument, "Internal error: Cannot copy empty/scalar Tensors.");
}

}  // namespace

void ReadIntoArray(Env* env, const TfLiteTensor& tensor, Object array) {
  if (!HasAxes(env, tensor)) return;
  if (tensor.type == kTfLiteString) return ReadStrings(env, tensor, array);
  CopyNumbers(env, tensor, array, /*to_java=*/true);
}

void WriteArray(Env* env, TfLiteTensor& tensor, Object array) {
  if (!HasAxes(env, tensor)) return;
  if (tensor.type == kTfLiteString) return WriteStrings(env, tensor, array, tensor.dims->size);
  CopyNumbers(env, tensor, array, /*to_java=*/false);
}

void WriteScalar(Env* env, TfLiteTensor& tensor, Object value) {
  if (tensor.dims->size && tensor.dims->data[0] != 1) {
    env->Throw(kIllegalArgument, "Internal error: Cannot write Java scalar to non-scalar Tensor.");
    return;
  }
  if (tensor.type == kTfLiteString) return WriteStrings(env, tensor, value, 0);
  const Element* element = ElementOf(env, tensor);
  if (!element || (element->size != tensor.bytes && !Mismatch(env, tensor))) return;
  const char* box = tensor.type == kTfLiteBool ? "java/lang/Boolean" : "java/lang/Number";
  env->CallMethod(value, box, element->method, element->descriptor, tensor.data.raw);
}

}  // namespace java
