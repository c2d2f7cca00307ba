#pragma once

#include "litert.h"

namespace shim {

inline bool HasXnnpack() { return litert_xnnpack_create; }

// The delegate that stock applies by default. It shares the context's threads.
TfLiteDelegate* NewDefaultXnnpack(TfLiteContext*);

// Whether a delegate came from this library's XNNPACK.
bool IsOurXnnpack(const TfLiteDelegate*);

}  // namespace shim
