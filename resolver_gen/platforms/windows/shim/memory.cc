// The heap and mapped memory.
//
// A client may hand LiteRT a block to free, so a plain block is the C runtime's own. That runtime
// cannot free an aligned block in the same way. Such a block lies inside a plain one, after a
// header that `free` recognises.
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "system.h"

namespace windows {
IMPORT(void*, malloc, size_t);
IMPORT(void*, calloc, size_t, size_t);
IMPORT(void*, realloc, void*, size_t);
IMPORT(void, free, void*);
IMPORT(void*, VirtualAlloc, void*, size_t, uint32_t kind, uint32_t protection);
IMPORT(int, VirtualFree, void*, size_t, uint32_t kind);
IMPORT(Handle, CreateFileMappingW, Handle, void*, uint32_t protection, uint32_t, uint32_t, void*);
IMPORT(void*, MapViewOfFile, Handle, uint32_t access, uint32_t, uint32_t, size_t);
IMPORT(int, UnmapViewOfFile, void*);
}  // namespace windows

extern "C" uintptr_t pe_cookie;

namespace {

constexpr uintptr_t kPage = 4096, kPlainAlignment = 16;

// Windows lets nobody replace a file that is mapped, so one of up to this size is read instead.
constexpr size_t kMostBytesCopied = 64'000'000;

struct alignas(32) Header {
  void* block;
  size_t size;
  uintptr_t unused, mark;
};

uintptr_t MarkOf(const void* memory) { return ~pe_cookie ^ reinterpret_cast<uintptr_t>(memory); }

// No aligned block starts a page, so this reads only the page of the block that it is given.
Header* HeaderOf(void* memory) {
  const uintptr_t address = reinterpret_cast<uintptr_t>(memory);
  if (address % sizeof(Header) || address % kPage == 0) return nullptr;
  Header* header = static_cast<Header*>(memory) - 1;
  return header->mark == MarkOf(memory) ? header : nullptr;
}

void* FreshPages(size_t size) {
  constexpr uint32_t kReserveAndCommit = 0x3000, kReadWrite = 4;
  return windows::VirtualAlloc(nullptr, size, kReserveAndCommit, kReadWrite);
}

void* CopyOf(int file, size_t size) {
  // XNNPACK may read a little past the end of the last weights.
  void* memory = FreshPages(size + 64);
  if (!memory || pread(file, memory, size, 0) == static_cast<ssize_t>(size)) return memory;
  return munmap(memory, size), nullptr;
}

void* ViewOf(int file, size_t size) {
  constexpr uint32_t kReadOnly = 2, kMapRead = 4;
  const auto mapping = windows::CreateFileMappingW(reinterpret_cast<void*>(intptr_t{file}), nullptr,
                                                   kReadOnly, 0, 0, nullptr);
  if (!mapping) return nullptr;
  void* view = windows::MapViewOfFile(mapping, kMapRead, 0, 0, size);
  return windows::CloseHandle(mapping), view;
}

}  // namespace

extern "C" {

void* malloc(size_t size) noexcept { return windows::malloc(size); }
void* calloc(size_t count, size_t size) noexcept { return windows::calloc(count, size); }

void free(void* memory) noexcept {
  if (Header* header = HeaderOf(memory)) {
    __atomic_store_n(&header->mark, 0, __ATOMIC_RELAXED);
    memory = header->block;
  }
  windows::free(memory);
}

void* realloc(void* memory, size_t size) noexcept {
  const Header* header = HeaderOf(memory);
  if (!header) return windows::realloc(memory, size);
  void* moved = malloc(size);
  if (moved) memcpy(moved, memory, size < header->size ? size : header->size), free(memory);
  return moved;
}

int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  if (alignment >= kPage) return EINVAL;
  const size_t slack = alignment <= kPlainAlignment ? 0 : sizeof(Header) + 2 * alignment;
  void* block = size + slack < size ? nullptr : malloc(size + slack);
  if (!block) return ENOMEM;
  if (!slack) return *result = block, 0;
  uintptr_t address = reinterpret_cast<uintptr_t>(block) + sizeof(Header) + alignment - 1;
  address &= -alignment;
  *result = reinterpret_cast<void*>(address + (address % kPage ? 0 : alignment));
  static_cast<Header*>(*result)[-1] = {block, size, 0, MarkOf(*result)};
  return 0;
}

// It is asked only for fresh pages, or for the whole of a file to read.
void* mmap(void*, size_t size, int, int flags, int file, off_t) noexcept {
  void* memory = flags & MAP_ANONYMOUS      ? FreshPages(size)
                 : size <= kMostBytesCopied ? CopyOf(file, size)
                                            : ViewOf(file, size);
  return memory ?: (errno = ENOMEM, MAP_FAILED);
}

int munmap(void* memory, size_t) noexcept {
  constexpr uint32_t kRelease = 0x8000;
  return windows::VirtualFree(memory, 0, kRelease) || windows::UnmapViewOfFile(memory) ? 0 : -1;
}

int STAND_IN(getpagesize)() { return kPage; }
int STAND_IN(madvise)() { return 0; }
}

STAND_IN_AS_IT_IS(malloc);
STAND_IN_AS_IT_IS(calloc);
STAND_IN_AS_IT_IS(free);
STAND_IN_AS_IT_IS(realloc);
STAND_IN_AS_IT_IS(posix_memalign);
STAND_IN_AS_IT_IS(mmap);
STAND_IN_AS_IT_IS(munmap);
