// The Exynos 9810's little cores have atomics and half precision, and its big ones do not, but some
// kernels report them all the same. Upstream's Android build knows the chip by system properties,
// in cpuinfo and in the NDK's runtime. The Linux build is told here, in terms that it knows.
#include <string.h>
#include <sys/auxv.h>

#include "bionic.h"

#ifdef __aarch64__

namespace {

bool IsExynos9810() {
  static constexpr char kProperties[][21] = {"ro.arch",          "ro.board.platform",
                                             "ro.chipname",      "ro.hardware.chipname",
                                             "ro.product.board", "ro.soc.model"};
  for (const char* name : kProperties) {
    char value[kPropertyBytes];
    if (__system_property_get(name, value) <= 0) continue;
    for (char* c = value; *c; ++c) *c |= 0x20;  // To lower case. Digits stay.
    if (strstr(value, "9810") && (strstr(value, "exynos") || strstr(value, "universal")))
      return true;
  }
  return false;
}

}  // namespace

extern "C" {

unsigned long STAND_IN(getauxval)(unsigned long type) {
  constexpr unsigned long kOfLittleCores =
      HWCAP_ATOMICS | HWCAP_FPHP | HWCAP_ASIMDHP | HWCAP_ASIMDRDM;
  const unsigned long value = getauxval(type);
  return type == AT_HWCAP && value & kOfLittleCores && IsExynos9810() ? value & ~kOfLittleCores
                                                                      : value;
}
}

ALSO_STAND_IN(__getauxval, getauxval);

// cpuinfo would otherwise trust a little core's part number.
const char* shim::ChipLine() { return IsExynos9810() ? "Hardware\t: universal9810" : nullptr; }

#else

const char* shim::ChipLine() { return nullptr; }

#endif
