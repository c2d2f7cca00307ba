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
  char* outline_bytes = nullptr;
  shim::Reporter reporter;
  mutable int owners = 1;

  ~TfLiteModel();

  // These read the model's own bytes, which only making an interpreter may do.
  shim::FlatTable root() const { return shim::FlatTable(bytes); }
  shim::FlatVector subgraphs() const { return root().Vector(shim::kModelSubgraphs); }

  shim::FlatTable outline() const { return shim::FlatTable(outline_bytes); }
  shim::FlatVector signatures() const { return outline().Vector(shim::kModelSignatureDefs); }
};

namespace shim {

// An outline has the custom ops' names, each subgraph's inputs and outputs, the signatures, and:
constexpr Field kOutlineTensorCount = kSubGraphTensors;     // A number in place of the list.
constexpr Field kOutlineStandInSignature = kModelMetadata;  // Only if the model has none.

// Gives null if memory runs out. The caller frees it.
char* NewOutline(FlatTable model);

// A file of more than `most_bytes_copied` is mapped.
TfLiteModel* OpenModel(const char* path, Reporter, size_t most_bytes_copied);

}  // namespace shim
