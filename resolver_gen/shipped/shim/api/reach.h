// Keeps a build that was made with --signature away from the rest of a model.
#pragma once

#include "interpreter.h"
#include "resolver.h"

namespace shim {

// Says of each subgraph whether the build's signatures reach it. If the model has none of those,
// all are reached. Gives false if memory runs out.
bool FindReached(const TfLiteModel&, const List<Choice>&, List<bool>& reached);

// Makes the ops that only other subgraphs use into nothing, so that LiteRT parses no option of
// them.
void BlankUnused(List<Choice>&);

// Replaces all nodes of a subgraph with one that fails, so that no kernel or delegate sees them.
TfLiteStatus LeaveOut(const TfLiteInterpreter&, int graph);

}  // namespace shim
