// The crossings between LiteRT's code and the client's.
//
// LiteRT was compiled for Linux, and uses x18 as it likes. Android reserves that for shadow call
// stacks, so there each crossing keeps it. Elsewhere, all of this is nothing.
#pragma once

#include <stdint.h>

#include "tensorflow/lite/c/common.h"

namespace shim {

#ifdef SHIM_KEEPS_X18

// The shim itself is compiled to leave the register alone.
inline uintptr_t ReservedRegister() {
  uintptr_t value;
  asm volatile("mov %0, x18" : "=r"(value));
  return value;
}

inline void SetReservedRegister(uintptr_t value) { asm volatile("mov x18, %0" : : "r"(value)); }

// While one lasts, the client's code may be called, and may call the functions of `context`.
class ClientCall {
 public:
  explicit ClientCall(TfLiteContext* context = nullptr);
  ~ClientCall();

 private:
  struct GuardScope* scope_;
};

// Makes each of the client's callbacks a `ClientCall`.
void GateCallbacks(TfLiteRegistration&);
// Lets the client call each function of a context.
void GateContext(TfLiteContext&);

#else

inline uintptr_t ReservedRegister() { return 0; }
inline void SetReservedRegister(uintptr_t) {}

struct [[maybe_unused]] ClientCall {
  explicit ClientCall(TfLiteContext* = nullptr) {}
};

inline void GateCallbacks(TfLiteRegistration&) {}
inline void GateContext(TfLiteContext&) {}

#endif

// For a function of the client's API that calls LiteRT with no guard.
class KeptRegister {
 public:
  ~KeptRegister() { SetReservedRegister(value_); }

 private:
  const uintptr_t value_ = ReservedRegister();
};

}  // namespace shim
