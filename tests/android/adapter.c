// What bionic has and glibc lacks, so that a library for Android runs where there is no bionic.
// It is loaded as libc.so, and glibc serves the rest.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

void _pthread_cleanup_push(void* hook, void (*function)(void*), void* argument);
void _pthread_cleanup_pop(void* hook, int run);

void __libc_init(long* stack, void* unused, int (*start)(int, char**)) {
  (void)unused;
  exit(start(stack[0], (char**)(stack + 1)));
}

int* __errno(void) { return &errno; }

// Any other name is glibc's number, which would mean something else on a phone.
long sysconf(int name) {
  long (*glibc)(int) = dlsym(RTLD_NEXT, "sysconf");
  if (name == 39) return glibc(_SC_PAGESIZE);
  if (name == 96) return glibc(_SC_NPROCESSORS_CONF);
  if (name == 97) return glibc(_SC_NPROCESSORS_ONLN);
  abort();
}

void __pthread_cleanup_push(void* hook, void (*function)(void*), void* argument) {
  _pthread_cleanup_push(hook, function, argument);
}

void __pthread_cleanup_pop(void* hook, int run) { _pthread_cleanup_pop(hook, run); }

int __system_property_get(const char* name, char* value) {
  (void)name;
  return *value = 0;
}

int __android_log_write(int priority, const char* tag, const char* text) {
  (void)priority, (void)tag, (void)text;
  return 1;
}
