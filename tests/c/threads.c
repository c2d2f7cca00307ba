// threads MODEL: eight threads, each with an interpreter of one shared model and an input of its
// own. Prints each thread's digest beside the one that a lone interpreter gives.
#include <inttypes.h>
#include <pthread.h>

#include "client.h"

enum { kThreads = 8, kRounds = 25 };

typedef struct {
  pthread_t thread;
  int seed;
  uint64_t digest;
} Job;

static TfLiteModel* model;
static pthread_mutex_t start = PTHREAD_MUTEX_INITIALIZER;

static uint64_t run_once(int seed) {
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  CHECK(interpreter);
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  uint64_t result = digest(interpreter, seed);
  TfLiteInterpreterDelete(interpreter);
  return result;
}

static void* work(void* argument) {
  Job* job = argument;
  pthread_mutex_lock(&start), pthread_mutex_unlock(&start);
  job->digest = run_once(job->seed);
  for (int i = 1; i < kRounds; i++) CHECK(run_once(job->seed) == job->digest);
  return NULL;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  CHECK(model = TfLiteModelCreateFromFile(argv[1]));
  pthread_mutex_lock(&start);
  // The threads go first, so that they also race for what the library sets up on first use.
  Job jobs[kThreads];
  for (int i = 0; i < kThreads; i++) {
    jobs[i].seed = i;
    CHECK(pthread_create(&jobs[i].thread, NULL, work, &jobs[i]) == 0);
  }
  pthread_mutex_unlock(&start);
  for (int i = 0; i < kThreads; i++) CHECK(pthread_join(jobs[i].thread, NULL) == 0);
  for (int i = 0; i < kThreads; i++)
    printf("%" PRIx64 " %" PRIx64 "\n", jobs[i].digest, run_once(i));
  TfLiteModelDelete(model);
  return 0;
}
