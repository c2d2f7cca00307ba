// The functions of glibc that its old versions, musl and bionic do not all have, or not alike.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "porting.h"

namespace {

// Memory is about to be overwritten, so this is not an error to recover from.
void CheckRoom(size_t size, size_t room) {
  if (size > room) abort();
}

}  // namespace

extern "C" {

void* STAND_IN(__memcpy_chk)(void* to, const void* from, size_t size, size_t room) {
  CheckRoom(size, room);
  return memcpy(to, from, size);
}

void* STAND_IN(__memmove_chk)(void* to, const void* from, size_t size, size_t room) {
  CheckRoom(size, room);
  return memmove(to, from, size);
}

void* STAND_IN(__memset_chk)(void* to, int value, size_t size, size_t room) {
  CheckRoom(size, room);
  return memset(to, value, size);
}

// On both CPUs, glibc's struct stat is the kernel's.
int STAND_IN(stat)(const char* path, void* status) {
  return syscall(SYS_newfstatat, AT_FDCWD, path, status, 0);
}

int STAND_IN(fstat)(int file, void* status) { return syscall(SYS_fstat, file, status); }
int STAND_IN(__xstat)(int, const char* path, void* status) { return STAND_IN(stat)(path, status); }
int STAND_IN(__fxstat)(int, int file, void* status) { return STAND_IN(fstat)(file, status); }

// The locale that LiteRT passes is "C", and digits are the same in all.
long long STAND_IN(strtoll_l)(const char* text, char** end, int base) {
  return strtoll(text, end, base);
}

unsigned long long STAND_IN(strtoull_l)(const char* text, char** end, int base) {
  return strtoull(text, end, base);
}

// LiteRT's statics only free memory. An archive may be part of a library that is unloaded before
// the program ends, and their destructors would then be called in vain.
int STAND_IN(__cxa_atexit)() { return 0; }

int STAND_IN(__isnanf)(float x) { return x != x; }
}
