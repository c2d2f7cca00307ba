// What the shim needs of Apple's C library.
#include <dlfcn.h>
#include <pthread.h>

#include "porting.h"

// As on Linux, LiteRT's statics only free memory, and other threads may use them during the exit.
extern "C" int STAND_IN(__cxa_atexit)() { return 0; }

namespace shim {

// pthread_cleanup_push is a macro that links such a record into the thread's list.
using Record = __darwin_pthread_handler_rec;
static_assert(sizeof(Record) <= sizeof(ThreadEndHook));

void AddHook(ThreadEndHook* hook, void (*function)(void*), void* argument) {
  Record*& first = pthread_self()->__cleanup_stack;
  first = &(*reinterpret_cast<Record*>(hook) = {function, argument, first});
}

void RemoveHooksFrom(ThreadEndHook* hook) {
  pthread_self()->__cleanup_stack = reinterpret_cast<Record*>(hook)->__next;
}

int DeferCancellation() {
  int state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  return state;
}

void RestoreCancellation(int state) { pthread_setcancelstate(state, &state); }

// Stock is never unloaded either, as dyld keeps any image that has thread-local variables.
void KeepLoaded() {
  Dl_info own;
  if (!dladdr(reinterpret_cast<void*>(KeepLoaded), &own)) return;
  if (!dlopen(own.dli_fname, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE)) dlerror();
}

void LogReported(const char*) {}

}  // namespace shim
