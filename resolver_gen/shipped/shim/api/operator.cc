#include "operator.h"

#include "crossing.h"
#include "memory.h"

namespace {

using Context = TfLiteOpaqueContext;
using Node = TfLiteOpaqueNode;
using Slot = void* TfLiteOperator::Callbacks::*;

template <typename Function>
void Set(TfLiteOperator* op, Slot slot, Function function) {
  if (!op) return;
  op->given().plain.*slot = reinterpret_cast<void*>(function);
  shim::GateCallbacks(*op);
}

template <typename Function>
TfLiteStatus SetWithData(TfLiteOperator* op, Slot slot, Function function) {
  if (!op) return kTfLiteError;
  op->given().with_data.*slot = reinterpret_cast<void*>(function);
  shim::GateCallbacks(*op);
  return kTfLiteOk;
}

}  // namespace

TfLiteOperator* TfLiteOperatorCreateWithData(TfLiteBuiltinOperator code, const char* name,
                                             int version, void* user_data) {
  TfLiteOperator* op = shim::New<TfLiteOperator>();
  if (!op) return nullptr;
  op->custom_name = name, op->version = version, op->builtin_code = code;
  op->node_index = TfLiteOperator::kNoNode, op->given().user_data = user_data;
  return op;
}

// The brackets keep the header's macro off it.
TfLiteOperator*(TfLiteOperatorCreate)(TfLiteBuiltinOperator code, const char* name, int version,
                                      void* user_data) {
  return TfLiteOperatorCreateWithData(code, name, version, user_data);
}

void TfLiteOperatorDelete(TfLiteOperator* op) { shim::Delete(op); }

TfLiteBuiltinOperator TfLiteOperatorGetBuiltInCode(const TfLiteOperator* op) {
  return op ? static_cast<TfLiteBuiltinOperator>(op->builtin_code) : kTfLiteBuiltinCustom;
}

const char* TfLiteOperatorGetCustomName(const TfLiteOperator* op) {
  return op ? op->custom_name : nullptr;
}

int TfLiteOperatorGetVersion(const TfLiteOperator* op) { return op ? op->version : -1; }

void* TfLiteOperatorGetUserData(const TfLiteOperator* op) {
  return op ? op->given().user_data : nullptr;
}

void TfLiteOperatorSetInplaceOperator(TfLiteOperator* op, uint64_t inplace_operator) {
  if (op) op->inplace_operator = inplace_operator;
}

// Each callback has two setters: the second's function gets the op's user data first.
#define DEFINE_SETTERS(Name, slot, Result, ...)                                            \
  void TfLiteOperatorSet##Name(TfLiteOperator* op, Result (*function)(__VA_ARGS__)) {      \
    Set(op, &TfLiteOperator::Callbacks::slot, function);                                   \
  }                                                                                        \
  TfLiteStatus TfLiteOperatorSet##Name##WithData(TfLiteOperator* op,                       \
                                                 Result (*function)(void*, __VA_ARGS__)) { \
    return SetWithData(op, &TfLiteOperator::Callbacks::slot, function);                    \
  }
DEFINE_SETTERS(Init, init, void*, Context*, const char*, size_t)
DEFINE_SETTERS(Free, free, void, Context*, void*)
DEFINE_SETTERS(Prepare, prepare, TfLiteStatus, Context*, Node*)
DEFINE_SETTERS(Invoke, invoke, TfLiteStatus, Context*, Node*)
DEFINE_SETTERS(AsyncKernel, async_kernel, TfLiteAsyncKernel*, Context*, Node*)

// TFLite 2.14's name for it. The other functions of that name are exported as aliases.
TfLiteOperator* TfLiteRegistrationExternalCreate(TfLiteBuiltinOperator code, const char* name,
                                                 int version) {
  return TfLiteOperatorCreateWithData(code, name, version, nullptr);
}
