// pool_stacks MODEL: runs it on two threads, and prints the size of each new thread's stack.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>

#include "check.h"
#include "tensorflow/lite/c/c_api.h"

typedef int Create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);

int pthread_create(pthread_t* thread, const pthread_attr_t* given, void* (*run)(void*),
                   void* data) {
  CHECK(((Create*)dlsym(RTLD_NEXT, "pthread_create"))(thread, given, run, data) == 0);
  pthread_attr_t actual;
  size_t size;
  CHECK(pthread_getattr_np(*thread, &actual) == 0);
  CHECK(pthread_attr_getstacksize(&actual, &size) == 0);
  printf("%zu\n", size);
  return 0;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, 2);
  TfLiteInterpreter* interpreter =
      TfLiteInterpreterCreate(TfLiteModelCreateFromFile(argv[1]), options);
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  CHECK_OK(TfLiteInterpreterInvoke(interpreter));
  TfLiteInterpreterDelete(interpreter);
  return 0;
}
