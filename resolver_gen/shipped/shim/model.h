// A model's bytes, verified. Its interpreters share it, so the client may delete it first.
#pragma once

#include "flatbuffer.h"
#include "reporter.h"
#include "tensorflow/lite/c/c_api.h"

struct TfLiteModel {
  enum Storage { kBorrowed, kHeap, kMapped };

  const char* bytes = nullptr;
  size_t size = 0;
  Storage storage = kBorrowed;
  shim::Reporter reporter;
  mutable int owners = 1;

  ~TfLiteModel();

  shim::FlatTable root() const { return shim::FlatTable(bytes); }
  shim::FlatVector subgraphs() const { return root().Vector(shim::kModelSubgraphs); }
  shim::FlatVector signatures() const { return root().Vector(shim::kModelSignatureDefs); }
};

namespace shim {

// A file of more than `most_bytes_copied` is mapped.
TfLiteModel* OpenModel(const char* path, Reporter, size_t most_bytes_copied);

}  // namespace shim
