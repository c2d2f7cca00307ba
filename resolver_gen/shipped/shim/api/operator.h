// A client's op, laid out as LiteRT reads it. Its callbacks are only stored here.
#pragma once

#include "tensorflow/lite/c/c_api.h"

struct TfLiteOperator {
  struct Callbacks {
    void *init, *free, *prepare, *invoke, *async_kernel;
  };

  static constexpr int kNoNode = -1;

  const char* custom_name;
  int version;
  Callbacks plain;
  int32_t builtin_code;
  int node_index;
  uint64_t inplace_operator;
  void* user_data;
  Callbacks with_data;

#ifdef SHIM_HAS_GATES
  // What the client gave. In its place, LiteRT finds gates that are given the operator.
  struct Given {
    Callbacks plain;
    void* user_data;
    Callbacks with_data;
  } own;
  Given& given() { return own; }
  const Given& given() const { return own; }
#else
  TfLiteOperator& given() { return *this; }
  const TfLiteOperator& given() const { return *this; }
#endif
};
