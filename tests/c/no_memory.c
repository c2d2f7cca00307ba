// no_memory MODEL THREADS FIRST LAST SEED: takes a model through its life again and again, and
// refuses another allocation each time. Only those that the library makes between the offsets FIRST
// and LAST are refused. Each life must give an error or the right output, and spoil no later one.
#include <dlfcn.h>
#include <errno.h>

#include "cases.h"
#include "client.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

static const char *first, *last;
static int allocations, refused_from = -1, refused_to = -1;

static bool refuses(const char* caller) {
  if (caller < first || caller >= last) return false;
  const int number = __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
  return refused_from <= number && number <= refused_to;
}

#define UNLESS_REFUSED(memory) (refuses(__builtin_return_address(0)) ? NULL : (memory))

void* malloc(size_t size) { return UNLESS_REFUSED(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) { return UNLESS_REFUSED(__libc_calloc(count, size)); }
void* realloc(void* old, size_t size) { return UNLESS_REFUSED(__libc_realloc(old, size)); }

int posix_memalign(void** memory, size_t alignment, size_t size) {
  return (*memory = UNLESS_REFUSED(__libc_memalign(alignment, size))) ? 0 : ENOMEM;
}

// Gives the first value of the output, or -1 after an error.
static float live(const char* path, int threads) {
  TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(NULL);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, threads);
  if (delegate) TfLiteInterpreterOptionsAddDelegate(options, delegate);
  TfLiteInterpreterOptions* copy = TfLiteInterpreterOptionsCopy(options);
  TfLiteModel* model = TfLiteModelCreateFromFile(path);
  TfLiteInterpreter* interpreter = copy ? TfLiteInterpreterCreate(model, copy) : NULL;
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, NULL);
  const char* input = TfLiteSignatureRunnerGetInputName(runner, 0);
  const int shape[] = {16, 12, 12, 3};
  float value = -1;
  if (TfLiteSignatureRunnerResizeInputTensor(runner, input, shape, 4) == kTfLiteOk &&
      TfLiteSignatureRunnerAllocateTensors(runner) == kTfLiteOk &&
      fill_and_invoke(interpreter, 0) == kTfLiteOk) {
    value = TfLiteInterpreterGetOutputTensor(interpreter, 0)->data.f[0];
  }
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  TfLiteInterpreterOptionsDelete(copy);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteXNNPackDelegateDelete(delegate);
  return value;
}

int main(int argc, char** argv) {
  CHECK(argc == 6);
  Dl_info library;
  CHECK(dladdr(TfLiteVersion(), &library));
  first = (const char*)library.dli_fbase + atol(argv[3]);
  last = (const char*)library.dli_fbase + atol(argv[4]);
  srand(atoi(argv[5]));
  // Each life has a new process, so that LiteRT's statics are made in it.
  for (int number = 0;; number++) {
    const int run = rand() % 2 ? 0 : rand() % 100;
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      refused_from = number, refused_to = number + run;
      const float starved = live(argv[1], atoi(argv[2]));
      const bool was_refused = allocations > number;
      refused_to = -1;
      printf("%d %a %a\n", number, starved, live(argv[1], atoi(argv[2])));
      exit(was_refused ? 0 : 2);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == 2) return 0;
    if (status) printf("%d DIED %d\n", number, status);
  }
}
