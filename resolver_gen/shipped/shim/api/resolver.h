// Chooses the kernel for each entry of a model's `operator_codes`: the client's, or the build's.
#pragma once

#include "model.h"
#include "options.h"
#include "table.h"

namespace shim {

struct Choice {
  int code;
  const char* name;  // Null for a builtin.
  int version;
  const Op* listed;  // The build's entry for this op, whatever its versions.
  enum { kNone, kBuild, kClient } source;
  bool used;
  TfLiteRegistration registration;
};

class Resolver final : public litert::OpResolver {
 public:
  // Without `with_build`, only the client's kernels count. Gives false if memory runs out.
  bool Choose(const TfLiteModel&, const TfLiteInterpreterOptions&, bool with_build);
  bool GateClientKernels(TfLiteInterpreter& owner);

  const TfLiteRegistration* FindBuiltin(int code, int version) override;
  const TfLiteRegistration* FindCustom(const char* name, int version) override;

  List<Choice> choices;
};

// Takes the place of each `invoke` that --no-fallback dropped.
TfLiteStatus RefuseToInvoke(TfLiteContext*, TfLiteNode*);

}  // namespace shim
