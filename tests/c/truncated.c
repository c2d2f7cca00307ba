// truncated MODEL: maps the model, empties its file, and prints each digest from before and after.
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client.h"

static void run(TfLiteInterpreter* interpreter, TfLiteSignatureRunner* runner) {
  printf("%" PRIx64 " ", digest(interpreter, 1));
  const char* input = TfLiteSignatureRunnerGetInputName(runner, 0);
  const char* output = TfLiteSignatureRunnerGetOutputName(runner, 0);
  CHECK_OK(TfLiteSignatureRunnerAllocateTensors(runner));
  fill(TfLiteSignatureRunnerGetInputTensor(runner, input), 2);
  CHECK_OK(TfLiteSignatureRunnerInvoke(runner));
  printf("%s %s %a %d %d %d\n", input, output,
         TfLiteSignatureRunnerGetOutputTensor(runner, output)->data.f[0],
         *TfLiteInterpreterInputTensorIndices(interpreter),
         *TfLiteInterpreterOutputTensorIndices(interpreter),
         TfLiteInterpreterGetVariableTensorCount(interpreter));
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const int file = open(argv[1], O_RDWR);
  const size_t size = lseek(file, 0, SEEK_END);
  TfLiteModel* model = TfLiteModelCreate(mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0), size);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, NULL);
  run(interpreter, runner);
  CHECK(ftruncate(file, 0) == 0);
  run(interpreter, runner);
  const char* key = TfLiteInterpreterGetSignatureKey(interpreter, 0);
  run(interpreter, TfLiteInterpreterGetSignatureRunner(interpreter, key));
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return 0;
}
