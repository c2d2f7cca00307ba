// With --wrap, this puts a program's model at an odd address, as embedding it as bytes may.
#include "check.h"
#include "tensorflow/lite/c/c_api.h"

static _Alignas(64) char storage[1 << 22];

TfLiteModel* __wrap_TfLiteModelCreateFromFile(const char* path) {
  FILE* file = fopen(path, "rb");
  CHECK(file);
  const size_t size = fread(storage + 1, 1, sizeof storage - 1, file);
  CHECK(feof(file) && fclose(file) == 0);
  return TfLiteModelCreate(storage + 1, size);
}
