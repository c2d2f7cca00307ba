#include "signature.h"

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
