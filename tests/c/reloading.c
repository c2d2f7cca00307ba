// reloading LIBRARY MODEL: loads a library that holds the archive, runs a model on this thread and
// on a lasting one, and unloads it, many times. It prints how many keys that cost.
#include <dlfcn.h>
#include <pthread.h>

#include "client.h"

enum { kCycles = 40 };

static pthread_barrier_t barrier;
static void* library;
static const char* path;

#define CALL(name) ((__typeof__(name)*)dlsym(library, #name))

static void infer(void) {
  TfLiteModel* model = CALL(TfLiteModelCreateFromFile)(path);
  TfLiteInterpreter* interpreter = CALL(TfLiteInterpreterCreate)(model, NULL);
  CHECK_OK(CALL(TfLiteInterpreterAllocateTensors)(interpreter));
  CHECK_OK(CALL(TfLiteInterpreterInvoke)(interpreter));
  CALL(TfLiteInterpreterDelete)(interpreter);
  CALL(TfLiteModelDelete)(model);
}

static void* serve(void* unused) {
  for (int cycle = 0; cycle < kCycles; cycle++) {
    pthread_barrier_wait(&barrier);
    infer();
    pthread_barrier_wait(&barrier);
  }
  pthread_barrier_wait(&barrier);  // It ends only once the library is gone.
  return unused;
}

static int free_keys(void) {
  static pthread_key_t keys[4096];
  int count = 0;
  while (count < 4096 && pthread_key_create(&keys[count], NULL) == 0) count++;
  for (int i = 0; i < count; i++) pthread_key_delete(keys[i]);
  return count;
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  path = argv[2];
  pthread_t thread;
  pthread_barrier_init(&barrier, NULL, 2);
  CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
  const int before = free_keys();
  for (int cycle = 0; cycle < kCycles; cycle++) {
    CHECK(library = dlopen(argv[1], RTLD_NOW));
    pthread_barrier_wait(&barrier);
    infer();
    pthread_barrier_wait(&barrier);
    CHECK(dlclose(library) == 0 && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
  }
  pthread_barrier_wait(&barrier);
  CHECK(pthread_join(thread, NULL) == 0);
  printf("%d keys\n", before - free_keys());
  return 0;
}
