// Refuses a model that needs what was cut, before any of it runs.
#pragma once

#include "resolver.h"

namespace shim {

// Marks the choices that some node uses. A builtin with no kernel is left for LiteRT to name.
// `has_delegates` says that the client has delegates, which may take any custom op. Only the
// subgraphs that are `reached` count.
TfLiteStatus Admit(const TfLiteModel&, const List<bool>& reached, List<Choice>& choices,
                   bool has_delegates, Reporter&);

// Whether XNNPACK would take an op of the client's, although its code for that op is gone.
bool WouldTrapXnnpack(const List<Choice>& choices);

}  // namespace shim
