// Replaces a tensor's buffer handle, and prints who was asked to free the old one.
// It runs in the folder of models that support/c_cases.py writes.
#include "cases.h"
#include "client.h"

// Debian's headers have the builder, but not yet this function.
TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter*, TfLiteTensor*, TfLiteBufferHandle,
                                              TfLiteDelegate*);

static void free_plain(TfLiteContext* context, TfLiteDelegate* delegate,
                       TfLiteBufferHandle* handle) {
  (void)context, (void)delegate;
  printf("the delegate frees %d\n", *handle);
}

static void free_opaque(TfLiteOpaqueContext* context, TfLiteOpaqueDelegate* delegate, void* data,
                        TfLiteBufferHandle* handle) {
  (void)context, (void)delegate;
  printf("%s frees %d\n", (const char*)data, *handle);
}

static void replace(bool plain, bool opaque) {
  TfLiteOpaqueDelegateBuilder builder = {.data = "the builder",
                                         .FreeBufferHandle = opaque ? free_opaque : NULL};
  TfLiteDelegate delegate = {.FreeBufferHandle = plain ? free_plain : NULL,
                             .opaque_delegate_builder = &builder};
  TfLiteInterpreter* add = allocated("add", NULL);
  TfLiteTensor* tensor = TfLiteInterpreterGetInputTensor(add, 0);
  for (TfLiteBufferHandle handle = 1; handle <= 2; handle++) {
    const int status = TfLiteInterpreterSetBufferHandle(add, tensor, handle, &delegate);
    printf("status %d, handle %d\n", status, tensor->buffer_handle);
  }
}

int main(void) {
  CASE(replace(true, false));
  CASE(replace(false, true));
  CASE(replace(true, true));
  CASE(replace(false, false));
  return 0;
}
