// Apple's code was compiled for a Mac, and some iPhones and iPads lack a few of its instructions.
#include <stdint.h>
#include <string.h>
#include <sys/sysctl.h>

#include "porting.h"

// The message for a chip that is too old, the names of the probes, and then an empty name.
extern "C" __attribute__((visibility("default"))) const char oldest_chip[];

namespace {

const char* After(const char* text) { return text + strlen(text) + 1; }

bool IsNewEnough() {
  for (const char* probe = After(oldest_chip); *probe; probe = After(probe)) {
    int32_t has_it = 0;
    size_t size = sizeof has_it;
    if (!sysctlbyname(probe, &has_it, &size, nullptr, 0) && has_it) return true;
  }
  return !*After(oldest_chip);
}

}  // namespace

const char* shim::ChipObjection() {
  static bool has_passed;
  if (!__atomic_load_n(&has_passed, __ATOMIC_RELAXED)) {
    if (!IsNewEnough()) return oldest_chip;
    __atomic_store_n(&has_passed, true, __ATOMIC_RELAXED);
  }
  return nullptr;
}
