// The crossings between LiteRT's code and the client's.
//
// LiteRT was compiled for Linux. Android reserves x18, which that code uses as it likes, and
// Windows has another calling convention. There, each crossing goes through a gate. Elsewhere, all
// of this is nothing.
#pragma once

#include <stdint.h>

#include "tensorflow/lite/c/common.h"

struct TfLiteInterpreter;

namespace shim {

#ifdef SHIM_KEEPS_X18
// The shim itself is compiled to leave the register alone.
inline uintptr_t ReservedRegister() {
  uintptr_t value;
  asm volatile("mov %0, x18" : "=r"(value));
  return value;
}
inline void SetReservedRegister(uintptr_t value) { asm volatile("mov x18, %0" : : "r"(value)); }
#else
inline uintptr_t ReservedRegister() { return 0; }
inline void SetReservedRegister(uintptr_t) {}
#endif

// For a function of the client's API that calls LiteRT with no guard.
class KeptRegister {
 public:
  ~KeptRegister() { SetReservedRegister(value_); }

 private:
  const uintptr_t value_ = ReservedRegister();
};

#ifdef SHIM_ON_WINDOWS
// Marks a function that the system or the client defines, or calls directly.
#define SYSTEM_ABI __attribute__((ms_abi))

// Whether a function lies in this library, and so has Linux's calling convention.
bool IsOurCode(const void* function);
extern "C" uintptr_t pe_call_out(const void* function, const uintptr_t arguments[6]);

// Calls what may be the client's function. Its arguments are integers or pointers.
template <typename Result, typename... Parameters, typename... Arguments>
Result CallClient(Result (*function)(Parameters...), Arguments... arguments) {
  const void* address = reinterpret_cast<const void*>(function);
  if (IsOurCode(address)) return function(arguments...);
  const uintptr_t words[6] = {(uintptr_t)arguments...};
  return (Result)pe_call_out(address, words);
}
#else
#define SYSTEM_ABI

template <typename Function, typename... Arguments>
auto CallClient(Function function, Arguments... arguments) {
  return function(arguments...);
}
#endif

#ifdef SHIM_HAS_GATES
// While one lasts, the client's code may be called, and may call the functions of `context`.
class ClientCall {
 public:
  explicit ClientCall(TfLiteContext* context = nullptr);
  ~ClientCall();

 private:
  [[maybe_unused]] struct GuardScope* scope_;
};

// Makes each callback of an operator a `ClientCall`.
void GateCallbacks(TfLiteOperator&);
// The same of a registration, with memory of the interpreter's. Gives false if that runs out.
bool GateCallbacks(TfLiteRegistration&, TfLiteInterpreter&);
// These let the client call each function of a context, or of a delegate of ours.
void GateContext(TfLiteContext&);
void GateDelegate(TfLiteDelegate&);
#else
struct [[maybe_unused]] ClientCall {
  explicit ClientCall(TfLiteContext* = nullptr) {}
};
inline void GateCallbacks(TfLiteOperator&) {}
inline bool GateCallbacks(TfLiteRegistration&, TfLiteInterpreter&) { return true; }
inline void GateContext(TfLiteContext&) {}
inline void GateDelegate(TfLiteDelegate&) {}
#endif

}  // namespace shim
