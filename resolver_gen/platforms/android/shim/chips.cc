// The Exynos 9810's little cores have atomics and half precision, and its big ones do not, but some
// kernels report them all the same. Upstream's Android build knows the chip by system properties,
// in cpuinfo and in the NDK's runtime. The Linux build is told here, in terms that it knows.
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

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

// cpuinfo reads this file once, on one thread. It would trust a little core's part number.
int file_to_extend = -1;

}  // namespace

extern "C" {

unsigned long SUPPLIED(getauxval)(unsigned long type) {
  constexpr unsigned long kOfLittleCores =
      HWCAP_ATOMICS | HWCAP_FPHP | HWCAP_ASIMDHP | HWCAP_ASIMDRDM;
  const unsigned long value = getauxval(type);
  return type == AT_HWCAP && value & kOfLittleCores && IsExynos9810() ? value & ~kOfLittleCores
                                                                      : value;
}

int SUPPLIED(open)(const char* path, int flags, mode_t mode) {
  const int file = open(path, flags, mode);
  if (!strcmp(path, "/proc/cpuinfo") && IsExynos9810()) file_to_extend = file;
  return file;
}

ssize_t SUPPLIED(read)(int file, void* buffer, size_t room) {
  static constexpr char kLine[] = "\nHardware\t: universal9810\n";
  const ssize_t size = read(file, buffer, room);
  if (size || file != file_to_extend) return size;
  file_to_extend = -1;
  if (room < sizeof kLine) return 0;
  memcpy(buffer, kLine, sizeof kLine);
  return sizeof kLine - 1;
}
}

ALSO_SUPPLIED(__getauxval, getauxval);

#endif
