// replaced_new MODEL: has its own `new` and `delete`, and makes each `new` fail in turn.
#include <new>

#include "client.h"

static long allowed = -1;
static const size_t kHeader = 16;
static const uint64_t kMark = 0x0123456789ABCDEF;

// Xcode's dead stripping would remove these otherwise.
#define KEPT __attribute__((used, visibility("default")))

KEPT void* operator new(size_t size, const std::nothrow_t&) noexcept {
  if (allowed >= 0 && allowed-- == 0) return nullptr;
  uint64_t* block = static_cast<uint64_t*>(malloc(kHeader + size));
  *block = kMark;
  return reinterpret_cast<char*>(block) + kHeader;
}

KEPT void* operator new(size_t size) {
  void* memory = operator new(size, std::nothrow);
  return memory ? memory : throw std::bad_alloc();
}

KEPT void operator delete(void* memory) noexcept {
  if (!memory) return;
  uint64_t* block = reinterpret_cast<uint64_t*>(static_cast<char*>(memory) - kHeader);
  CHECK(*block == kMark);
  free(block);
}

static bool run(const char* path) {
  TfLiteModel* model = TfLiteModelCreateFromFile(path);
  TfLiteInterpreter* interpreter = model ? TfLiteInterpreterCreate(model, nullptr) : nullptr;
  const bool ran = interpreter && !TfLiteInterpreterAllocateTensors(interpreter) &&
                   !fill_and_invoke(interpreter, 0);
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return ran;
}

int main(int, char** argv) {
  CHECK(run(argv[1]));
  long failures = 0;
  for (long successes = 0; allowed < 0; successes++) {
    allowed = successes;
    failures += !run(argv[1]);
  }
  allowed = -1;
  CHECK(run(argv[1]));
  printf("%ld\n", failures);
}
