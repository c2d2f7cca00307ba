// The delegates that the library made for the client, who holds only their TfLiteDelegate.
#pragma once

#include "guard.h"

namespace shim {

// It is a guard, because a delegate starts its threads before it has an interpreter.
struct MadeDelegate : Guard {
  TfLiteDelegate* delegate = nullptr;
  void (*destroy)(TfLiteDelegate*) = nullptr;
  MadeDelegate* next = nullptr;
  int owners = 1;
};

// Takes over a record whose guard has run, and gives the client its delegate if `status` is good.
TfLiteDelegate* Publish(MadeDelegate*, TfLiteStatus status);
void DeleteDelegate(TfLiteDelegate*);

// Ties an interpreter's guard to the threads of a delegate, if the library made it.
TfLiteStatus BorrowDelegate(Guard&, TfLiteDelegate*);
void ReturnDelegates(Guard&);

#ifdef SHIM_HAS_GATES
TfLiteStatus FreeBufferHandle(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle*);
#else
constexpr auto FreeBufferHandle = litert_delegate_free_handle;
#endif

}  // namespace shim
