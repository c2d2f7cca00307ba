// round MODEL THREADS: at each byte of its input, makes rounds for 30 ms and prints the shortest.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "tensorflow/lite/c/c_api.h"

enum { kMostTensors = 256, kBurstNanoseconds = 30000000 };

static long long now(void) {
  struct timespec time;
#ifdef _WIN32
  timespec_get(&time, TIME_UTC);
#else
  clock_gettime(CLOCK_MONOTONIC, &time);
#endif
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void* zeros(void** memory, const TfLiteTensor* tensor) {
  return *memory ? *memory : (*memory = calloc(1, TfLiteTensorByteSize(tensor) + 1));
}

static void one_round(TfLiteInterpreter* interpreter) {
  static void *inputs[kMostTensors], *outputs[kMostTensors];
  for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter); i++) {
    TfLiteTensor* tensor = TfLiteInterpreterGetInputTensor(interpreter, i);
    TfLiteTensorCopyFromBuffer(tensor, zeros(&inputs[i], tensor), TfLiteTensorByteSize(tensor));
  }
  if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) exit(1);
  for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++) {
    const TfLiteTensor* tensor = TfLiteInterpreterGetOutputTensor(interpreter, i);
    TfLiteTensorCopyToBuffer(tensor, zeros(&outputs[i], tensor), TfLiteTensorByteSize(tensor));
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, strtol(argv[2], NULL, 10));
  TfLiteInterpreter* interpreter =
      TfLiteInterpreterCreate(TfLiteModelCreateFromFile(argv[1]), options);
  if (TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) return 1;
  for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
    long long start = now(), end = start, shortest = 0;
    while (end - start < kBurstNanoseconds) {
      const long long before = end;
      one_round(interpreter);
      end = now();
      if (!shortest || end - before < shortest) shortest = end - before;
    }
    printf("%lld\n", shortest);
    fflush(NULL);
  }
  return 0;
}
