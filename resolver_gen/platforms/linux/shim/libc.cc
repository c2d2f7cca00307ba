// What the shim needs of glibc or musl.
#include <pthread.h>
#include <sys/auxv.h>

#include "porting.h"

extern "C" {

unsigned long STAND_IN(__getauxval)(unsigned long type) { return getauxval(type); }

// The old form of pthread_cleanup_push. Only this one is the same in glibc and musl.
void _pthread_cleanup_push(shim::ThreadEndHook*, void (*)(void*), void*);
void _pthread_cleanup_pop(shim::ThreadEndHook*, int run);
}

namespace shim {

void AddHook(ThreadEndHook* hook, void (*function)(void*), void* argument) {
  _pthread_cleanup_push(hook, function, argument);
}

void RemoveHooksFrom(ThreadEndHook* hook) { _pthread_cleanup_pop(hook, false); }

int DeferCancellation() {
  int state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  return state;
}

void RestoreCancellation(int state) { pthread_setcancelstate(state, &state); }

void LogReported(const char*) {}

const char* ChipLine() { return nullptr; }

}  // namespace shim
