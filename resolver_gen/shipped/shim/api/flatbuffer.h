// Reads a .tflite file that has passed LiteRT's verifier, so that every offset in it is good.
#pragma once

#include <stdint.h>
#include <string.h>

namespace shim {

// Each field's position in its table of the schema.
enum Field {
  kModelOperatorCodes = 1,
  kModelSubgraphs = 2,
  kModelMetadata = 6,
  kModelSignatureDefs = 7,
  kMetadataName = 0,
  kOperatorCodeDeprecatedBuiltinCode = 0,
  kOperatorCodeCustomCode = 1,
  kOperatorCodeVersion = 2,
  kOperatorCodeBuiltinCode = 3,
  kSubGraphTensors = 0,
  kSubGraphInputs = 1,
  kSubGraphOutputs = 2,
  kSubGraphOperators = 3,
  kOperatorOpcodeIndex = 0,
  kOperatorInputs = 1,
  kOperatorOutputs = 2,
  kOperatorBuiltinOptionsType = 3,
  kOperatorIntermediates = 8,
  kOperatorBuiltinOptions2Type = 11,
  kTensorType = 1,
  kTensorName = 3,
  kTensorQuantization = 4,
  kTensorIsVariable = 5,
  kTensorSparsity = 6,
  kQuantizationParametersDetailsType = 4,
  kSignatureDefInputs = 0,
  kSignatureDefOutputs = 1,
  kSignatureDefSignatureKey = 2,
  kSignatureDefSubgraphIndex = 4,
  kTensorMapName = 0,
  kTensorMapTensorIndex = 1,
};

// A caller's buffer need not be aligned.
template <typename T>
T Read(const char* at) {
  T value;
  memcpy(&value, at, sizeof value);
  return value;
}

inline const char* Follow(const char* link) { return link ? link + Read<uint32_t>(link) : nullptr; }

// The compiler would copy these into each caller, which costs kilobytes.
#define OUT_OF_LINE __attribute__((noinline))

class FlatVector;

class FlatTable {
 public:
  explicit FlatTable(const char* link = nullptr) : at_(Follow(link)) {}

  OUT_OF_LINE const char* Find(Field field) const {
    if (!at_) return nullptr;
    const char* vtable = at_ - Read<int32_t>(at_);
    const int slot = 4 + 2 * field;
    const uint16_t offset = slot < Read<uint16_t>(vtable) ? Read<uint16_t>(vtable + slot) : 0;
    return offset ? at_ + offset : nullptr;
  }

  template <typename T>
  T Number(Field field, T otherwise = 0) const {
    const char* at = Find(field);
    return at ? Read<T>(at) : otherwise;
  }

  OUT_OF_LINE const char* Text(Field field) const {
    const char* at = Follow(Find(field));
    return at ? at + sizeof(uint32_t) : "";
  }

  FlatTable Child(Field field) const { return FlatTable(Find(field)); }
  FlatVector Vector(Field field) const;

 private:
  const char* at_;
};

// A vector of tables or of 32-bit integers. One that is absent is empty.
class FlatVector {
 public:
  explicit FlatVector(const char* at) : at_(at) {}

  uint32_t size() const { return at_ ? Read<uint32_t>(at_) : 0; }
  const int* data() const { return at_ ? reinterpret_cast<const int*>(Item(0)) : nullptr; }
  OUT_OF_LINE FlatTable Table(uint32_t index) const { return FlatTable(Item(index)); }
  // An index out of range gives -1, which is no tensor.
  OUT_OF_LINE int Integer(uint32_t index) const {
    return index < size() ? Read<int32_t>(Item(index)) : -1;
  }

 private:
  const char* Item(size_t index) const { return at_ + sizeof(uint32_t) * (1 + index); }

  const char* at_;
};

OUT_OF_LINE inline FlatVector FlatTable::Vector(Field field) const {
  return FlatVector(Follow(Find(field)));
}

}  // namespace shim
