// Files and plug-ins. A descriptor is a handle, of which only the low 32 bits count.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "system.h"

namespace windows {

struct Overlapped {
  uintptr_t internal[2];
  int64_t offset;
  Handle event;
};

IMPORT(int, MultiByteToWideChar, uint32_t page, uint32_t flags, const char*, int, char16_t*, int);
IMPORT(Handle, CreateFileW, const char16_t*, uint32_t access, uint32_t sharing, void*,
       uint32_t disposition, uint32_t flags, Handle);
IMPORT(int, ReadFile, Handle, void*, uint32_t size, uint32_t* count, Overlapped*);
IMPORT(int, SetFilePointerEx, Handle, int64_t distance, int64_t* position, uint32_t from);
IMPORT(Handle, LoadLibraryW, const char16_t*);
IMPORT(void*, GetProcAddress, Handle, const char*);
IMPORT(void*, __acrt_iob_func, unsigned);
IMPORT(size_t, fwrite, const void*, size_t, size_t, void* stream);

// Bindings pass UTF-8. A C program's arguments are in the system's code page, as upstream takes.
char16_t* WidePath(const char* path) {
  constexpr uint32_t kUtf8 = 65001, kOfTheSystem = 0, kStrictly = 8;
  const bool is_utf8 = MultiByteToWideChar(kUtf8, kStrictly, path, -1, nullptr, 0);
  const uint32_t page = is_utf8 ? kUtf8 : kOfTheSystem;
  const int length = MultiByteToWideChar(page, 0, path, -1, nullptr, 0);
  auto* wide = static_cast<char16_t*>(calloc(length + 1, sizeof(char16_t)));
  if (wide) MultiByteToWideChar(page, 0, path, -1, wide, length);
  return wide;
}

}  // namespace windows

namespace {

windows::Handle HandleOf(int file) { return reinterpret_cast<void*>(intptr_t{file}); }

int Failure() {
  constexpr uint32_t kNoFile = 2, kNoFolder = 3, kDenied = 5, kInUse = 32, kBadName = 123;
  const uint32_t error = windows::GetLastError();
  errno = error == kNoFile || error == kNoFolder || error == kBadName ? ENOENT
          : error == kDenied || error == kInUse                       ? EACCES
                                                                      : EIO;
  return -1;
}

}  // namespace

void shim::PrintError(const char* text, size_t size) {
  windows::fwrite(text, 1, size, windows::__acrt_iob_func(STDERR_FILENO));
}

void shim::LogReported(const char*) {}
const char* shim::ChipLine() { return nullptr; }

extern "C" {

// The shim only reads files.
int open(const char* path, int, ...) {
  constexpr uint32_t kRead = 0x80000000, kShareAll = 7, kExisting = 3;
  char16_t* wide = windows::WidePath(path);
  if (!wide) return errno = ENOMEM, -1;
  const auto handle = windows::CreateFileW(wide, kRead, kShareAll, nullptr, kExisting, 0, nullptr);
  const int file = handle == HandleOf(-1) ? Failure() : reinterpret_cast<intptr_t>(handle);
  return free(wide), file;
}

int close(int file) { return windows::CloseHandle(HandleOf(file)) ? 0 : Failure(); }

ssize_t pread(int file, void* to, size_t size, off_t offset) {
  constexpr uint32_t kMostAtOnce = 1 << 30, kEndOfFile = 38;
  windows::Overlapped place = {{}, offset, nullptr};
  uint32_t count = 0;
  if (windows::ReadFile(HandleOf(file), to, size < kMostAtOnce ? size : kMostAtOnce, &count,
                        &place)) {
    return count;
  }
  return windows::GetLastError() == kEndOfFile ? 0 : Failure();
}

off_t lseek(int file, off_t distance, int from) noexcept {
  int64_t position;
  return windows::SetFilePointerEx(HandleOf(file), distance, &position, from) ? position
                                                                              : Failure();
}

// LiteRT's own files are cpuinfo's, which Wine would find under /proc, and XNNPACK's cache of
// weights, which no option reaches. So it finds none.
long STAND_IN(open)() { return errno = ENOENT, -1; }
ssize_t read(int, void*, size_t) __attribute__((alias("stand_in_open")));

// cpuinfo logs through this.
ssize_t STAND_IN(write)(int file, const char* text, size_t size) {
  return file == STDERR_FILENO ? shim::PrintError(text, size), size : STAND_IN(open)();
}

FILE* stderr;
extern FILE* STAND_IN(stderr) __attribute__((alias("stderr")));

void* dlopen(const char* path, int) noexcept {
  char16_t* wide = windows::WidePath(path);
  for (char16_t* c = wide; c && *c; ++c) *c = *c == '/' ? '\\' : *c;
  void* library = wide ? windows::LoadLibraryW(wide) : nullptr;
  return free(wide), library;
}

void* dlsym(void* library, const char* name) noexcept {
  return windows::GetProcAddress(library, name);
}

char* dlerror() noexcept {
  static char text[] = "it is missing, lacks a DLL that it needs, or is not for x86-64";
  return text;
}
}

ALSO_STAND_IN(access, open);
ALSO_STAND_IN(close, open);
ALSO_STAND_IN(dup, open);
ALSO_STAND_IN(ftruncate, open);
ALSO_STAND_IN(lseek, open);
ALSO_STAND_IN(mlock, open);
ALSO_STAND_IN(mremap, open);
ALSO_STAND_IN(read, open);
