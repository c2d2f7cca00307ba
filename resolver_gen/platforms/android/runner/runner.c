// runner MODEL THREADS CALLS RESULTS [MILLISECONDS]: makes a file's calls in turn on one
// interpreter. It then repeats the last one for that long, and prints its shortest time.
//
// A number is 32 bits, and a block is its length and its bytes. A call is its signature (empty for
// the main subgraph), a number of inputs (name, shape, data) and a number of outputs (name).
// Each output is written as three blocks: its type's name, its shape and its data.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/common.h"

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))
#define CHECK_OK(call) ((call) == kTfLiteOk ? (void)0 : fail(#call))

static void fail(const char* what) {
  fprintf(stderr, "runner: failed at %s\n", what);
  exit(1);
}

typedef struct {
  char* data;
  uint32_t size;
} Block;

typedef struct {
  Block name, shape, values;
} Input;

static FILE* calls;
static FILE* results;
static TfLiteInterpreter* interpreter;
static TfLiteSignatureRunner* signature;

static uint32_t read_number(void) {
  uint32_t number;
  CHECK(fread(&number, sizeof number, 1, calls) == 1);
  return number;
}

static Block read_block(void) {
  Block block = {NULL, read_number()};
  CHECK(block.data = calloc(block.size + 1, 1));
  CHECK(fread(block.data, 1, block.size, calls) == block.size);
  return block;
}

static void write_block(const void* data, uint32_t size) {
  CHECK(fwrite(&size, sizeof size, 1, results) == 1);
  CHECK(size == 0 || fwrite(data, size, 1, results) == 1);
}

static TfLiteTensor* input_tensor(int index, const Input* input) {
  TfLiteTensor* tensor = signature
                             ? TfLiteSignatureRunnerGetInputTensor(signature, input->name.data)
                             : TfLiteInterpreterGetInputTensor(interpreter, index);
  CHECK(tensor);
  return tensor;
}

static void resize(int index, const Input* input) {
  const int* dims = (const int*)input->shape.data;
  int rank = input->shape.size / sizeof(int);
  if (TfLiteIntArrayEqualsArray(input_tensor(index, input)->dims, rank, dims)) return;
  CHECK_OK(signature
               ? TfLiteSignatureRunnerResizeInputTensor(signature, input->name.data, dims, rank)
               : TfLiteInterpreterResizeInputTensor(interpreter, index, dims, rank));
}

static void fill(TfLiteTensor* tensor, Block values) {
  if (TfLiteTensorType(tensor) == kTfLiteString) CHECK_OK(TfLiteTensorRealloc(values.size, tensor));
  if (values.size) CHECK_OK(TfLiteTensorCopyFromBuffer(tensor, values.data, values.size));
}

static void set_inputs(void) {
  int count = read_number();
  Input* inputs = calloc(count + 1, sizeof(Input));
  CHECK(inputs);
  for (int i = 0; i < count; i++) {
    inputs[i].name = read_block();
    inputs[i].shape = read_block();
    inputs[i].values = read_block();
    resize(i, &inputs[i]);
  }
  CHECK_OK(signature ? TfLiteSignatureRunnerAllocateTensors(signature)
                     : TfLiteInterpreterAllocateTensors(interpreter));
  for (int i = 0; i < count; i++) {
    fill(input_tensor(i, &inputs[i]), inputs[i].values);
    free(inputs[i].name.data);
    free(inputs[i].shape.data);
    free(inputs[i].values.data);
  }
  free(inputs);
}

static void write_outputs(void) {
  for (int i = 0, count = read_number(); i < count; i++) {
    Block name = read_block();
    const TfLiteTensor* tensor = signature
                                     ? TfLiteSignatureRunnerGetOutputTensor(signature, name.data)
                                     : TfLiteInterpreterGetOutputTensor(interpreter, i);
    CHECK(tensor);
    const char* type = TfLiteTypeGetName(TfLiteTensorType(tensor));
    write_block(type, strlen(type));
    write_block(tensor->dims->data, TfLiteTensorNumDims(tensor) * sizeof(int));
    write_block(TfLiteTensorData(tensor),
                TfLiteTensorData(tensor) ? TfLiteTensorByteSize(tensor) : 0);
    free(name.data);
  }
}

static void invoke(void) {
  CHECK_OK(signature ? TfLiteSignatureRunnerInvoke(signature)
                     : TfLiteInterpreterInvoke(interpreter));
}

static void make_call(void) {
  Block key = read_block();
  TfLiteSignatureRunnerDelete(signature);
  signature = key.size ? TfLiteInterpreterGetSignatureRunner(interpreter, key.data) : NULL;
  CHECK(signature || !key.size);
  set_inputs();
  invoke();
  write_outputs();
  free(key.data);
}

static long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void time_last_call(long milliseconds) {
  long start = nanoseconds(), now = start, shortest = 0;
  do {
    const long before = now;
    invoke();
    now = nanoseconds();
    if (!shortest || now - before < shortest) shortest = now - before;
  } while (now - start < milliseconds * 1000000);
  printf("nanoseconds %ld\n", shortest);
}

int main(int argc, char** argv) {
  CHECK(argc == 5 || argc == 6);
  CHECK(calls = fopen(argv[3], "rb"));
  CHECK(results = fopen(argv[4], "wb"));
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  CHECK(model);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, atoi(argv[2]));
  CHECK(interpreter = TfLiteInterpreterCreate(model, options));
  TfLiteInterpreterOptionsDelete(options);
  while (ungetc(fgetc(calls), calls) != EOF) make_call();
  if (argc == 6) time_last_call(atoi(argv[5]));
  TfLiteSignatureRunnerDelete(signature);
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  CHECK(fclose(results) == 0);
  return 0;
}
