// A client's op, laid out as LiteRT reads it. Its callbacks are only stored here.
#pragma once

#include "tensorflow/lite/c/c_api.h"

struct TfLiteOperator {
  struct Callbacks {
    void *init, *free, *prepare, *invoke, *async_kernel;
  };

  const char* custom_name;
  int version;
  Callbacks plain;
  int32_t builtin_code;
  int node_index;
  uint64_t inplace_operator;
  void* user_data;
  Callbacks with_data;
};
