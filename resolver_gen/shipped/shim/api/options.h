// What a client asks of an interpreter before it is made.
#pragma once

#include "memory.h"
#include "reporter.h"
#include "tensorflow/lite/c/c_api_experimental.h"

namespace shim {

// A kernel of the client's. `name` is null for a builtin. If `external` is set, it stands for all
// the rest, and is read only when the interpreter is made.
struct OwnOp {
  int code;
  char* name;
  int min_version, max_version;
  TfLiteRegistration registration;
  TfLiteOperator* external;
};

// A client's functions that take the place of the whole resolver. Older registrations are a prefix
// of today's, `registration_size` bytes long.
struct Callbacks {
  using FindBuiltin = const void* (*)(void* user_data, int code, int version);
  using FindCustom = const void* (*)(void* user_data, const char* name, int version);

  FindBuiltin builtin_operator, builtin_registration;
  FindCustom custom_operator, custom_registration;
  size_t registration_size;
  void* user_data;
  bool have_the_builds_kernels;  // As RegisterSelectedOps gives them.

  bool any() const {
    return builtin_operator || builtin_registration || custom_operator || custom_registration;
  }
};

struct Settings {
  int threads = -1;
  Reporter reporter;
  Callbacks callbacks = {};
  litert::InterpreterOptions native = {};
  bool default_delegate = true;
  bool delegates_follow = false;  // They are applied once the interpreter is made.
  bool cancellable = false;
  bool delegate_fallback = false;
  bool wants_nnapi = false;
  bool wants_telemetry = false;
  bool incomplete = false;  // A call had a null argument, or no memory, and could not say so.
};

}  // namespace shim

struct TfLiteInterpreterOptions : shim::Settings {
  shim::List<TfLiteDelegate*> delegates;
  shim::List<shim::OwnOp> ops;

  ~TfLiteInterpreterOptions() {
    for (shim::OwnOp& op : ops) free(op.name);
  }
};
