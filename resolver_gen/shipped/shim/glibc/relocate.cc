// The first constructor of a shared library. It fills the library's own pointers, so it uses none.
// link/write/library.py is the other side of this.
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

extern "C" {

// The link writes this. All are addresses in the library.
volatile struct {
  uint32_t own, first_link, protected_start, protected_end;
} shim_chain = {1, 1, 1, 1};

void shim_relocate() {
  struct __attribute__((packed, may_alias)) Word {
    uintptr_t value;
  };
  const uintptr_t base = reinterpret_cast<uintptr_t>(&shim_chain) - shim_chain.own;
  // These pages cannot be kept apart from the loader's: musl gives their slack to malloc.
  const uintptr_t start = (base + shim_chain.protected_start) & -uintptr_t(getpagesize());
  const uintptr_t size = base + shim_chain.protected_end - start;
  mprotect(reinterpret_cast<void*>(start), size, PROT_READ | PROT_WRITE);
  for (uintptr_t site = base, step = shim_chain.first_link; step;) {
    Word* word = reinterpret_cast<Word*>(site += step);
    step = word->value >> 32;
    word->value = base + static_cast<uint32_t>(word->value);
  }
  mprotect(reinterpret_cast<void*>(start), size, PROT_READ);
}
}
