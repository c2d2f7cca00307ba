// throwing_host MODEL: gives ADD a kernel that throws, and expects an error.
#include <stdexcept>

#include "check.h"
#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/common.h"

int main(int, char** argv) {
  TfLiteRegistration kernel = {};
  kernel.invoke = [](TfLiteContext*, TfLiteNode*) -> TfLiteStatus { throw std::range_error(""); };
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsAddBuiltinOp(options, kTfLiteBuiltinAdd, &kernel, 1, 1);
  TfLiteInterpreter* interpreter =
      TfLiteInterpreterCreate(TfLiteModelCreateFromFile(argv[1]), options);
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  CHECK(TfLiteInterpreterInvoke(interpreter) == kTfLiteError);
  TfLiteInterpreterDelete(interpreter);
}
