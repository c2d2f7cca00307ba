// Describes an M1, or the DARWIN_CHIP A11 or M4. It has a feature only if the CPU does too.
#include <errno.h>
#include <sys/auxv.h>

#include "darwin.h"

enum { kCores = 4, kL1Size = 64 << 10, kL2Size = 4 << 20 };

static int answer(void* to, size_t* room, const void* value, size_t size) {
  if (to) memcpy(to, value, size < *room ? size : *room);
  *room = size;
  return 0;
}

ADAPTER(int, sysctlbyname, const char* name, void* to, size_t* room) {
  const bool is_m4 = !strcmp(getenv("DARWIN_CHIP") ?: "", "M4");
  const bool is_a11 = !strcmp(getenv("DARWIN_CHIP") ?: "", "A11");
  const uint64_t early = getauxval(AT_HWCAP) & (is_a11 ? 0x1FFF : -1);
  const uint64_t late = is_m4 ? getauxval(AT_HWCAP2) : 0;
  const uint32_t family = !(early >> 8 & 1) ? 0x67CEEE93 : is_a11 ? 0xE81E7EF6 : 0x1B588BB3;
  const struct {
    const char* name;
    uint32_t value;
  } numbers[] = {
      {"hw.physicalcpu_max", kCores},
      {"hw.logicalcpu_max", kCores},
      {"hw.packages", 1},
      {"hw.cpufamily", is_m4 ? 0x6F5129AC : family},
      {"hw.optional.arm.FEAT_LSE", early >> 8 & 1},
      {"hw.optional.arm.FEAT_FP16", early >> 10 & 1},
      {"hw.optional.arm.FEAT_RDM", early >> 12 & 1},
      {"hw.optional.arm.FEAT_DotProd", early >> 20 & 1},
      {"hw.optional.arm.FEAT_FHM", early >> 23 & 1},
      {"hw.optional.arm.FEAT_I8MM", late >> 13 & 1},
      {"hw.optional.arm.FEAT_BF16", late >> 14 & 1},
      {"hw.optional.arm.FEAT_SME", late >> 23 & 1},
      {"hw.optional.arm.FEAT_SME2", late >> 37 & 1},
  };
  for (size_t n = 0; n < sizeof numbers / sizeof *numbers; n++) {
    if (!strcmp(name, numbers[n].name)) return answer(to, room, &numbers[n].value, 4);
  }
  if (!strcmp(name, "hw.cacheconfig"))
    return answer(to, room, (uint64_t[10]){kCores, 1, kCores}, 80);
  if (!strcmp(name, "hw.machine")) return answer(to, room, "arm64", sizeof "arm64");
  if (strstr(name, "cachesize")) {
    const uint64_t size = strstr(name, "l1") ? kL1Size : strstr(name, "l2") ? kL2Size : 0;
    return answer(to, room, &size, sizeof size);
  }
  return errno = ENOENT, -1;
}

ADAPTER(int, sysctl, const int* name, unsigned, void* to, size_t* room) {
  enum { CTL_HW = 6, HW_CACHELINE = 16, HW_L2CACHESIZE = 20 };
  static const uint32_t kCaches[] = {128, kL1Size, kL1Size, 0, kL2Size};
  if (name[0] != CTL_HW || name[1] < HW_CACHELINE || name[1] > HW_L2CACHESIZE)
    return errno = ENOENT, -1;
  return answer(to, room, &kCaches[name[1] - HW_CACHELINE], 4);
}

ADAPTER(long, sysconf, int name) {
  enum { kPage = 29, kProcessors = 57, kProcessorsOnline = 58 };
  if (name == kPage) return kPageSize;
  if (name != kProcessors && name != kProcessorsOnline) DIE("sysconf(%d) has no adapter", name);
  return kCores;
}
