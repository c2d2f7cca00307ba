// A gate is a stub that stands for one of LiteRT's functions, where a client may call it through a
// pointer. LiteRT has only a few such functions, so a fixed number of stubs serves every program.
#pragma once

#include <stddef.h>

#include "crossing.h"

// Each platform defines so many stubs, from this address on.
#define GATE_COUNT 32
#define GATE_BYTES 16
extern "C" __attribute__((visibility("hidden"))) void shim_gates();

#define AS_TEXT(number) DIGITS_OF(number)
#define DIGITS_OF(number) #number

namespace shim {

enum class GateKind : uintptr_t { kPlain, kReportsError, kTakesRegistration, kGivesContext };

struct Gate {
  uintptr_t function;
  GateKind kind;
};
extern "C" __attribute__((visibility("hidden"))) Gate shim_gate_table[GATE_COUNT];

inline const Gate& GateAt(uintptr_t stub) {
  return shim_gate_table[(stub - reinterpret_cast<uintptr_t>(shim_gates)) / GATE_BYTES];
}

inline bool IsOpaque(const TfLiteDelegate* delegate) {
  return delegate && !delegate->Prepare && !delegate->CopyFromBufferHandle &&
         !delegate->FreeBufferHandle && delegate->opaque_delegate_builder;
}

// Gives the stub for a function.
uintptr_t Gated(uintptr_t function, GateKind);

// Makes a client's call through a gate. A struct that it passes by value comes as its address.
uintptr_t PassFromClient(const Gate&, void* const arguments[4]);

// Each platform defines this, since they differ in how arguments of any number are passed.
void GateReportError(TfLiteContext&);

}  // namespace shim
