// xnnpack_layouts: prints whether a delegate is made when a field of its options is 4. As a flag,
// that forces FP16, which a trimmed library refuses.
#include <stdio.h>

#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

static void print(const char* name, TfLiteDelegate* delegate) {
  printf("%s: %s\n", name, delegate ? "made" : "refused");
  TfLiteXNNPackDelegateDelete(delegate);
}

// As a program that was compiled against another header calls it.
static TfLiteDelegate* from_words(uint32_t second, uint32_t third) {
  const TfLiteXNNPackDelegateOptions words = {.runtime_flags = second, .flags = third};
  return (TfLiteXNNPackDelegateCreate)(&words);
}

int main(void) {
  TfLiteXNNPackDelegateOptions options = TfLiteXNNPackDelegateOptionsDefault();
  options.runtime_flags = 4;
  print("our header, runtime_flags", TfLiteXNNPackDelegateCreate(&options));
  print(
      "our header, runtime_flags alone",
      TfLiteXNNPackDelegateCreate(&(TfLiteXNNPackDelegateOptions){.runtime_flags = 4, .flags = 0}));
  options.flags = 4;
  print("our header, flags", TfLiteXNNPackDelegateCreate(&options));
  print("newer header, runtime_flags", from_words(4, TFLITE_XNNPACK_DELEGATE_FLAG_QS8));
  print("newer header, flags", from_words(0, 4));
  print("older header, flags", from_words(4, 0));
  return 0;
}
