// Writes a model's outline: a small flatbuffer of the same schema, with only the fields that are
// asked for once an interpreter is made. A mapped file may be gone by then.
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

namespace shim {
namespace {

// Positions are in words. Every table shares one vtable, which gives each field a word.
class Writer {
 public:
  // What does not fit the room is only counted.
  Writer(uint32_t* zeros, size_t room) : words_(zeros), room_(room) {
    for (uint32_t i = 0; i < kFields / 2; ++i) Put(kVtable + 1 + i, Halves(8 * i + 4, 8 * i + 8));
    Put(kVtable, Halves(4 + 2 * kFields, 0));
  }

  size_t size() const { return size_; }

  void Model(FlatTable model) {
    const size_t root = Table(0);
    Tables(root, model, kModelOperatorCodes, &Writer::OperatorCode);
    Tables(root, model, kModelSubgraphs, &Writer::Graph);
    Tables(root, model, kModelSignatureDefs, &Writer::Signature);
    if (model.Vector(kModelSignatureDefs).size()) return;
    const size_t signature = Table(root + kOutlineStandInSignature);
    const FlatTable primary = model.Vector(kModelSubgraphs).Table(0);
    NamedEnds(signature + kSignatureDefInputs, primary, kSubGraphInputs, "input");
    NamedEnds(signature + kSignatureDefOutputs, primary, kSubGraphOutputs, "output");
  }

 private:
  static constexpr size_t kVtable = 1, kFields = 8;

  static constexpr uint32_t Halves(uint32_t low, uint32_t high) { return low | high << 16; }

  void Put(size_t at, uint32_t value) {
    if (at < room_) words_[at] = value;
  }

  // Adds a first word and `more` after it, links to them, and gives the position of the latter.
  size_t Add(size_t link, uint32_t first, size_t more) {
    const size_t start = size_;
    size_ += 1 + more;
    Put(link, 4 * (start - link));
    Put(start, first);
    return start + 1;
  }

  size_t Table(size_t link) { return Add(link, 4 * (size_ - kVtable), kFields); }

  void Text(size_t link, const char* text) {
    const size_t length = strlen(text), at = Add(link, length, length / 4 + 1);
    if (size_ <= room_) memcpy(words_ + at, text, length);
  }

  void Integers(size_t table, FlatTable from, Field field) {
    const FlatVector items = from.Vector(field);
    const size_t at = Add(table + field, items.size(), items.size());
    for (uint32_t i = 0; i < items.size(); ++i) Put(at + i, items.Integer(i));
  }

  void Tables(size_t table, FlatTable from, Field field, void (Writer::*copy)(size_t, FlatTable)) {
    const FlatVector items = from.Vector(field);
    const size_t at = Add(table + field, items.size(), items.size());
    for (uint32_t i = 0; i < items.size(); ++i) (this->*copy)(Table(at + i), items.Table(i));
  }

  void OperatorCode(size_t table, FlatTable from) {
    Text(table + kOperatorCodeCustomCode, from.Text(kOperatorCodeCustomCode));
  }

  void Graph(size_t table, FlatTable from) {
    Put(table + kOutlineTensorCount, from.Vector(kSubGraphTensors).size());
    Integers(table, from, kSubGraphInputs);
    Integers(table, from, kSubGraphOutputs);
  }

  void Signature(size_t table, FlatTable from) {
    Put(table + kSignatureDefSubgraphIndex, from.Number<uint32_t>(kSignatureDefSubgraphIndex));
    Text(table + kSignatureDefSignatureKey, from.Text(kSignatureDefSignatureKey));
    Tables(table, from, kSignatureDefInputs, &Writer::End);
    Tables(table, from, kSignatureDefOutputs, &Writer::End);
  }

  void End(size_t table, FlatTable from) {
    Put(table + kTensorMapTensorIndex, from.Number<uint32_t>(kTensorMapTensorIndex));
    Text(table + kTensorMapName, from.Text(kTensorMapName));
  }

  // A tensor with no name gets `prefix` and its position.
  void NamedEnds(size_t link, FlatTable graph, Field side, const char* prefix) {
    const FlatVector indices = graph.Vector(side), tensors = graph.Vector(kSubGraphTensors);
    const size_t at = Add(link, indices.size(), indices.size());
    for (uint32_t i = 0; i < indices.size(); ++i) {
      const int tensor = indices.Integer(i);
      const char* name = tensor < 0 ? "" : tensors.Table(tensor).Text(kTensorName);
      char made_name[20];
      snprintf(made_name, sizeof made_name, "%s%u", prefix, i);
      const size_t end = Table(at + i);
      Put(end + kTensorMapTensorIndex, tensor);
      Text(end + kTensorMapName, *name ? name : made_name);
    }
  }

  uint32_t* words_;
  size_t room_;
  size_t size_ = kVtable + 1 + kFields / 2;
};

}  // namespace

char* NewOutline(FlatTable model) {
  constexpr size_t kMostWords = UINT32_MAX / 8;  // Beyond it, an offset would overflow.
  Writer counter(nullptr, 0);
  counter.Model(model);
  void* words = counter.size() > kMostWords ? nullptr : calloc(counter.size(), sizeof(uint32_t));
  if (words) Writer(static_cast<uint32_t*>(words), counter.size()).Model(model);
  return static_cast<char*>(words);
}

}  // namespace shim
