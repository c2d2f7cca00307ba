// cpuinfo learns the processors from /proc and /sys, and without it XNNPACK does not start. Where
// those files are missing or empty, it is told here what the kernel and the CPU themselves say.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "porting.h"

using RangeCallback = bool (*)(uint32_t first, uint32_t end, void* context);
using LineCallback = bool (*)(const char* start, const char* end, void* context, uint64_t number);

#pragma GCC visibility push(default)
extern "C" {
bool cpuinfo_linux_parse_cpulist(const char* path, RangeCallback, void* context);
bool cpuinfo_linux_parse_multiline_file(const char* path, size_t room, LineCallback, void* context);
bool cpuinfo_linux_parse_small_file(const char* path, size_t room, void* callback, void* context);
void cpuinfo_arm_decode_cache(uint32_t, uint32_t, uint32_t, void*, uint32_t, uint32_t, void*, void*,
                              uint32_t* l2_size, uint32_t* l3_size);
}
#pragma GCC visibility pop

namespace {

constexpr char kCpuInfo[] = "/proc/cpuinfo", kPresent[] = "/sys/devices/system/cpu/present";

bool IsProcessorLine(const char* start, const char* end) {
  return end - start > 9 && !strncmp(start, "processor", 9);
}

struct Reader {
  LineCallback callback;
  void* context;
  bool has_a_processor = false;

  static bool Pass(const char* start, const char* end, void* self, uint64_t number) {
    Reader& reader = *static_cast<Reader*>(self);
    reader.has_a_processor |= IsProcessorLine(start, end);
    return reader.callback(start, end, reader.context, number);
  }

  __attribute__((noinline)) void Tell(const char* key, uint32_t value, bool hexadecimal = false) {
    char line[40];
    const int size = snprintf(line, sizeof line, hexadecimal ? "%s: 0x%x" : "%s: %u", key, value);
    Pass(line, line + size, this, 0);
  }

  // Every processor is described as the one that this runs on.
  static bool Describe(uint32_t first, uint32_t end, void* self) {
    Reader& reader = *static_cast<Reader*>(self);
    for (uint32_t number = first; number < end; ++number) {
      reader.Tell("processor", number);
#ifdef __x86_64__
      reader.Tell("apicid", number);
#else
      reader.Tell("CPU architecture", 8);
      constexpr unsigned long kKernelServesMidr = 1 << 11;
      if (!(getauxval(AT_HWCAP) & kKernelServesMidr)) continue;
      uint64_t midr;
      asm volatile("mrs %0, midr_el1" : "=r"(midr));
      reader.Tell("CPU implementer", midr >> 24 & 0xFF, true);
      reader.Tell("CPU variant", midr >> 20 & 0xF, true);
      reader.Tell("CPU part", midr >> 4 & 0xFFF, true);
      reader.Tell("CPU revision", midr & 0xF);
#endif
    }
    return true;
  }
};

// One past the highest that this thread may run on.
uint32_t ProcessorsAllowed() {
  uint8_t mask[1024];
  uint32_t end = 1;
  const long bytes = syscall(SYS_sched_getaffinity, 0, sizeof mask, mask);
  for (long bit = 0; bit < 8 * bytes; ++bit) {
    if (mask[bit / 8] >> bit % 8 & 1) end = bit + 1;
  }
  return end;
}

// A file that is empty, as a container's mask is, says nothing either.
bool ReadList(const char* path, RangeCallback callback, void* context) {
  bool lists_any = false;
  const auto note = [](uint32_t, uint32_t, void* any) { return *static_cast<bool*>(any) = true; };
  return cpuinfo_linux_parse_cpulist(path, note, &lists_any) && lists_any &&
         cpuinfo_linux_parse_cpulist(path, callback, context);
}

}  // namespace

extern "C" {

// cpuinfo reads no other file with this.
bool DIVERTED(cpuinfo_linux_parse_multiline_file)(const char* path, size_t room,
                                                  LineCallback callback, void* context) {
  Reader reader = {callback, context};
  const bool was_read = cpuinfo_linux_parse_multiline_file(path, room, Reader::Pass, &reader);
  if (reader.has_a_processor && !was_read) return false;
  if (!reader.has_a_processor && !ReadList(kPresent, Reader::Describe, &reader)) {
    Reader::Describe(0, ProcessorsAllowed(), &reader);
  }
  const char* line = shim::ChipLine();
  return !line || callback(line, line + strlen(line), context, 0);
}

// The lists of the processors that are possible and present must agree with /proc/cpuinfo.
bool DIVERTED(cpuinfo_linux_parse_cpulist)(const char* path, RangeCallback callback,
                                           void* context) {
  if (strncmp(path, kPresent, sizeof kPresent - sizeof "resent")) {
    return cpuinfo_linux_parse_cpulist(path, callback, context);
  }
  if (ReadList(path, callback, context)) return true;
  struct List {
    RangeCallback callback;
    void* context;
  } list = {callback, context};
  const auto add = [](const char* start, const char* end, void* self, uint64_t) {
    if (!IsProcessorLine(start, end)) return true;
    uint32_t number = 0;
    for (; start < end; ++start) {
      if ('0' <= *start && *start <= '9') number = 10 * number + *start - '0';
    }
    const List& list = *static_cast<List*>(self);
    return list.callback(number, number + 1, list.context);
  };
  return DIVERTED(cpuinfo_linux_parse_multiline_file)(kCpuInfo, 2048, add, &list);
}

#ifdef __aarch64__

// cpuinfo makes room for the L2 caches that its own tables give, and then writes those that sysfs
// has (pytorch/cpuinfo#398 and #418). It asks the tables just before it reads a processor's files,
// and all of that happens once, on one thread.
static bool tables_lack_l2;

void DIVERTED(cpuinfo_arm_decode_cache)(uint32_t uarch, uint32_t cores, uint32_t midr,
                                        void* chipset, uint32_t cluster, uint32_t version,
                                        void* l1i, void* l1d, uint32_t* l2_size,
                                        uint32_t* l3_size) {
  cpuinfo_arm_decode_cache(uarch, cores, midr, chipset, cluster, version, l1i, l1d, l2_size,
                           l3_size);
  tables_lack_l2 = !*l2_size && !*l3_size;
}

bool DIVERTED(cpuinfo_linux_parse_small_file)(const char* path, size_t room, void* callback,
                                              void* context) {
  return !(tables_lack_l2 && strstr(path, "/cache/")) &&
         cpuinfo_linux_parse_small_file(path, room, callback, context);
}

#endif
}
