// Signature runners: one subgraph, with its inputs and outputs by name.
#pragma once

#include "interpreter.h"
#include "tensorflow/lite/c/c_api_experimental.h"

namespace shim {

// The inputs or the outputs. Upstream lists them in the order of their names.
class Ends {
 public:
  bool AddAll(FlatVector entries) {
    for (uint32_t i = 0; i < entries.size(); ++i) {
      const FlatTable entry = entries.Table(i);
      if (!ends_.Add({entry.Text(kTensorMapName), entry.Number<int>(kTensorMapTensorIndex)})) {
        return false;
      }
    }
    if (size() < 2) return true;
    qsort(ends_.begin(), size(), sizeof(End), [](const void* left, const void* right) {
      return strcmp(static_cast<const End*>(left)->name, static_cast<const End*>(right)->name);
    });
    return true;
  }

  size_t size() const { return ends_.size(); }
  const char* Name(size_t index) const { return index < size() ? ends_[index].name : nullptr; }

  int Tensor(const char* name) const {
    for (const End& end : ends_) {
      if (name && !strcmp(end.name, name)) return end.tensor;
    }
    return -1;
  }

 private:
  struct End {
    const char* name;
    int tensor;
  };

  List<End> ends_;
};

}  // namespace shim

struct TfLiteSignatureRunner {
  TfLiteInterpreter* interpreter;
  int graph;
  shim::Ends inputs, outputs;

  bool Take(shim::FlatTable signature) {
    return inputs.AddAll(signature.Vector(shim::kSignatureDefInputs)) &&
           outputs.AddAll(signature.Vector(shim::kSignatureDefOutputs));
  }

  // A null key stands for the primary subgraph.
  bool Open(const char* key) {
    const shim::FlatVector signatures = interpreter->model->signatures();
    if (!key && !signatures.size()) {
      return Take(interpreter->model->outline().Child(shim::kOutlineStandInSignature));
    }
    for (uint32_t i = 0; i < signatures.size(); ++i) {
      const shim::FlatTable signature = signatures.Table(i);
      graph = signature.Number<uint32_t>(shim::kSignatureDefSubgraphIndex);
      if (key ? !strcmp(key, signature.Text(shim::kSignatureDefSignatureKey)) : graph == 0) {
        return Take(signature);
      }
    }
    return false;
  }

  TfLiteTensor* Tensor(const shim::Ends& ends, const char* side, const char* name) const {
    TfLiteTensor* tensor = interpreter->Tensor(graph, ends.Tensor(name));
    if (!tensor)
      interpreter->guard.reporter.Fail("%s name %s was not found", side, name ? name : "");
    return tensor;
  }
};
