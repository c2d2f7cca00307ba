// rounds MODEL COUNT: loads, runs and deletes, from the file and from a buffer in turn.
// Prints the heap's bytes and the mapped bytes once it is warm, and again COUNT rounds later.
#include <malloc.h>
#include <string.h>

#include "client.h"

enum { kWarmUpRounds = 200 };

static void print_memory(void) {
  size_t mapped = 0, start, end;
  char line[4400];
  FILE* maps = fopen("/proc/self/maps", "r");
  CHECK(maps);
  while (fgets(line, sizeof line, maps)) {
    CHECK(sscanf(line, "%zx-%zx", &start, &end) == 2);
    if (!strstr(line, "[heap]")) mapped += end - start;
  }
  fclose(maps);
  struct mallinfo2 heap = mallinfo2();
  printf("%zu %zu\n", heap.uordblks + heap.hblkhd, mapped);
}

static void use(TfLiteModel* model) {
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  CHECK(interpreter);
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  CHECK_OK(fill_and_invoke(interpreter, 0));
  TfLiteSignatureRunner* runner =
      TfLiteInterpreterGetSignatureRunner(interpreter, "serving_default");
  CHECK(runner);
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
}

static void repeat(const char* path, int rounds) {
  size_t size;
  char* data = read_file(path, &size);
  for (int i = 0; i < rounds; i++) {
    use(i % 2 ? TfLiteModelCreate(data, size) : TfLiteModelCreateFromFile(path));
  }
  free(data);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  setbuf(stdout, NULL);  // Its buffer would count as growth.
  repeat(argv[1], kWarmUpRounds);
  print_memory();
  repeat(argv[1], atoi(argv[2]));
  print_memory();
  return 0;
}
