// NNAPI's delegate, as on a device that has no NNAPI: it takes no node.
#include <stdio.h>

#include "memory.h"
#include "reporter.h"
#include "tensorflow/lite/delegates/nnapi/nnapi_delegate_c_api.h"

TfLiteNnapiDelegateOptions TfLiteNnapiDelegateOptionsDefault() {
  TfLiteNnapiDelegateOptions options = {};
  options.execution_preference = TfLiteNnapiDelegateOptions::kUndefined;
  options.disallow_nnapi_cpu = true;
  options.max_number_delegated_partitions = 3;
  return options;
}

TfLiteDelegate* TfLiteNnapiDelegateCreate(const TfLiteNnapiDelegateOptions*) {
  TfLiteDelegate* delegate = shim::New<TfLiteDelegate>();
  if (!delegate) return nullptr;
  delegate->flags = kTfLiteDelegateFlagsAllowDynamicTensors;  // So that it restricts nothing.
  delegate->Prepare = [](TfLiteContext*, TfLiteDelegate* self) {
    if (!self->data_) fprintf(stderr, "WARNING: %s\n", NO_NNAPI);
    self->data_ = self;  // It is asked once for each subgraph.
    return kTfLiteOk;
  };
  return delegate;
}

void TfLiteNnapiDelegateDelete(TfLiteDelegate* delegate) { shim::Delete(delegate); }
