// LiteRT's calls of a client's kernels and delegates. There may be any number of those.
//
// LiteRT prefers an operator's callbacks that take its user data. So every kernel of the client's
// gets an operator whose callbacks are the four below, and whose user data is that operator.
#include "api/delegate.h"
#include "api/interpreter.h"
#include "api/operator.h"
#include "api/xnnpack.h"
#include "gates.h"

namespace shim {
namespace {

using Callbacks = TfLiteOperator::Callbacks;
using Slot = void* Callbacks::*;

// Each takes a context and at most two more words, and any others are ignored.
template <Slot kSlot>
uintptr_t Pass(const TfLiteOperator* op, TfLiteContext* context, uintptr_t third,
               uintptr_t fourth) {
  using Plain = uintptr_t (*)(TfLiteContext*, uintptr_t, uintptr_t);
  using WithData = uintptr_t (*)(void*, TfLiteContext*, uintptr_t, uintptr_t);
  const ClientCall call(context);
  if (void* function = op->own.with_data.*kSlot) {
    return CallClient(reinterpret_cast<WithData>(function), op->own.user_data, context, third,
                      fourth);
  }
  return CallClient(reinterpret_cast<Plain>(op->own.plain.*kSlot), context, third, fourth);
}

template <Slot... kSlots>
void PutGates(TfLiteOperator& op) {
  ((op.with_data.*kSlots = op.own.plain.*kSlots || op.own.with_data.*kSlots
                               ? reinterpret_cast<void*>(Pass<kSlots>)
                               : nullptr),
   ...);
}

bool NeedsGate([[maybe_unused]] void* function) {
#ifdef SHIM_ON_WINDOWS
  if (IsOurCode(function)) return false;
#endif
  return function;
}

}  // namespace

void GateCallbacks(TfLiteOperator& op) {
  op.user_data = &op;
  PutGates<&Callbacks::init, &Callbacks::free, &Callbacks::prepare, &Callbacks::invoke>(op);
  // LiteRT never calls this one, but it tells an operator from one that does nothing.
  op.with_data.async_kernel = op.own.plain.async_kernel ?: op.own.with_data.async_kernel;
}

bool GateCallbacks(TfLiteRegistration& kernel, TfLiteInterpreter& owner) {
  const struct {
    Slot slot;
    void* function;
  } callbacks[] = {{&Callbacks::init, reinterpret_cast<void*>(kernel.init)},
                   {&Callbacks::free, reinterpret_cast<void*>(kernel.free)},
                   {&Callbacks::prepare, reinterpret_cast<void*>(kernel.prepare)},
                   {&Callbacks::invoke, reinterpret_cast<void*>(kernel.invoke)}};
  TfLiteOperator*& op = kernel.registration_external;
  for (const auto& [slot, function] : callbacks) {
    if (!NeedsGate(function) || (op && op->with_data.*slot)) continue;
    if (!op) {
      if (!(op = static_cast<TfLiteOperator*>(owner.Keep(sizeof *op)))) return false;
      op->custom_name = kernel.custom_name, op->version = kernel.version;
      op->builtin_code = kernel.builtin_code, op->node_index = TfLiteOperator::kNoNode;
      op->inplace_operator = kernel.inplace_operator;
    }
    op->own.plain.*slot = function;
    GateCallbacks(*op);
  }
  return true;
}

// A delegate's struct is the client's, and may be read-only. So these take the place of the three
// small functions through which LiteRT calls a delegate.
TfLiteStatus FreeBufferHandle(TfLiteContext* context, TfLiteDelegate* delegate,
                              TfLiteBufferHandle* handle) {
  const ClientCall call(context);
  const TfLiteOpaqueDelegateBuilder* opaque = delegate->opaque_delegate_builder;
  if (IsOpaque(delegate) && opaque->FreeBufferHandle) {
    CallClient(opaque->FreeBufferHandle, reinterpret_cast<TfLiteOpaqueContext*>(context), delegate,
               opaque->data, handle);
    return kTfLiteOk;
  }
  if (!delegate->FreeBufferHandle) return kTfLiteError;
  CallClient(delegate->FreeBufferHandle, context, delegate, handle);
  return kTfLiteOk;
}

extern "C" {

TfLiteStatus DIVERTED(
    _Z38TfLiteDelegateFreeBufferHandleInternalP13TfLiteContextP14TfLiteDelegatePi)(
    TfLiteContext* context, TfLiteDelegate* delegate, TfLiteBufferHandle* handle) {
  return FreeBufferHandle(context, delegate, handle);
}

TfLiteStatus DIVERTED(_Z29TfLiteDelegatePrepareInternalP13TfLiteContextP14TfLiteDelegate)(
    TfLiteContext* context, TfLiteDelegate* delegate) {
  if (IsOurXnnpack(delegate)) return delegate->Prepare(context, delegate);
  const ClientCall call(context);
  const TfLiteOpaqueDelegateBuilder* opaque = delegate->opaque_delegate_builder;
  if (IsOpaque(delegate) && opaque->Prepare) {
    return CallClient(opaque->Prepare, reinterpret_cast<TfLiteOpaqueContext*>(context), delegate,
                      opaque->data);
  }
  return delegate->Prepare ? CallClient(delegate->Prepare, context, delegate) : kTfLiteError;
}

TfLiteStatus DIVERTED(
    _Z42TfLiteDelegateCopyFromBufferHandleInternalP13TfLiteContextP14TfLiteDelegateiP12TfLiteTensor)(
    TfLiteContext* context, TfLiteDelegate* delegate, TfLiteBufferHandle, TfLiteTensor* tensor) {
  const TfLiteOpaqueDelegateBuilder* opaque = delegate->opaque_delegate_builder;
  if (IsOpaque(delegate) && opaque->CopyFromBufferHandle) {
    const ClientCall call(context);
    return CallClient(opaque->CopyFromBufferHandle, reinterpret_cast<TfLiteOpaqueContext*>(context),
                      delegate, opaque->data, tensor->buffer_handle,
                      reinterpret_cast<TfLiteOpaqueTensor*>(tensor));
  }
  if (!delegate->CopyFromBufferHandle) {
    context->ReportError(context, "The delegate cannot copy from its buffer handle.");
    return kTfLiteError;
  }
  const ClientCall call(context);
  return CallClient(delegate->CopyFromBufferHandle, context, delegate, tensor->buffer_handle,
                    tensor);
}
}

}  // namespace shim
