// Signature runners: one subgraph, with its inputs and outputs by name.
#include "interpreter.h"
#include "tensorflow/lite/c/c_api_experimental.h"

namespace shim {
namespace {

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

}  // namespace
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

using Runner = TfLiteSignatureRunner;

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter* interpreter) {
  return interpreter ? interpreter->model->signatures().size() : 0;
}

const char* TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter* interpreter, int32_t index) {
  if (index < 0 || index >= TfLiteInterpreterGetSignatureCount(interpreter)) return nullptr;
  return interpreter->model->signatures().Table(index).Text(shim::kSignatureDefSignatureKey);
}

Runner* TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter* interpreter, const char* key) {
  Runner* self = interpreter ? shim::New<Runner>() : nullptr;
  if (!self) return nullptr;
  self->interpreter = const_cast<TfLiteInterpreter*>(interpreter);
  if (self->Open(key)) return self;
  shim::Delete(self);
  return nullptr;
}

void TfLiteSignatureRunnerDelete(Runner* self) { shim::Delete(self); }

size_t TfLiteSignatureRunnerGetInputCount(const Runner* self) {
  return self ? self->inputs.size() : 0;
}

size_t TfLiteSignatureRunnerGetOutputCount(const Runner* self) {
  return self ? self->outputs.size() : 0;
}

const char* TfLiteSignatureRunnerGetInputName(const Runner* self, int32_t index) {
  return self ? self->inputs.Name(index) : nullptr;
}

const char* TfLiteSignatureRunnerGetOutputName(const Runner* self, int32_t index) {
  return self ? self->outputs.Name(index) : nullptr;
}

TfLiteTensor* TfLiteSignatureRunnerGetInputTensor(Runner* self, const char* name) {
  return self ? self->Tensor(self->inputs, "Input", name) : nullptr;
}

const TfLiteTensor* TfLiteSignatureRunnerGetOutputTensor(const Runner* self, const char* name) {
  return self ? self->Tensor(self->outputs, "Output", name) : nullptr;
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(Runner* self, const char* name, const int* dims,
                                                    int32_t rank) {
  if (!TfLiteSignatureRunnerGetInputTensor(self, name)) return kTfLiteError;
  return self->interpreter->Resize(self->graph, self->inputs.Tensor(name), dims, rank, true);
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(Runner* self) {
  return self ? self->interpreter->Allocate(self->graph) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerInvoke(Runner* self) {
  return self ? self->interpreter->Invoke(self->graph) : kTfLiteError;
}

TfLiteStatus TfLiteSignatureRunnerCancel(Runner* self) {
  return TfLiteInterpreterCancel(self ? self->interpreter : nullptr);
}
