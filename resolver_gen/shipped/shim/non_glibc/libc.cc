// What LiteRT imports that neither Android nor Windows has.
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "porting.h"

namespace {

// glibc's tables go from -128 to 255, and their address is that of the entry for 0.
struct CaseTable {
  int32_t entries[384];
  const int32_t* zero;
};

// Threads may race here, but they write the same values.
const int32_t** Filled(CaseTable& table, int from, int to) {
  if (!__atomic_load_n(&table.zero, __ATOMIC_ACQUIRE)) {
    for (int c = -128; c < 256; ++c) {
      table.entries[128 + c] = from <= c && c < from + 26 ? c - from + to : c;
    }
    __atomic_store_n(&table.zero, table.entries + 128, __ATOMIC_RELEASE);
  }
  return &table.zero;
}

CaseTable upper, lower;

constexpr uint16_t ClassesOf(int c) {
  const auto within = [c](int first, int last) { return first <= c && c <= last; };
  const bool digit = within('0', '9'), letter = within('A', 'Z') || within('a', 'z');
  return _ISupper * within('A', 'Z') | _ISlower * within('a', 'z') | _ISalpha * letter |
         _ISdigit * digit | _ISxdigit * (digit || within('A', 'F') || within('a', 'f')) |
         _ISspace * (c == ' ' || within('\t', '\r')) | _ISprint * within(' ', '~') |
         _ISgraph * within('!', '~') | _ISblank * (c == ' ' || c == '\t') |
         _IScntrl * (within(0, 31) || c == 127) |
         _ISpunct * (within('!', '~') && !digit && !letter) | _ISalnum * (digit || letter);
}

constexpr struct ClassTable {
  uint16_t entries[384] = {};
  constexpr ClassTable() {
    for (int c = 0; c < 128; ++c) entries[128 + c] = ClassesOf(c);
  }
} kClasses;
const uint16_t* const kClassOfZero = kClasses.entries + 128;

}  // namespace

extern "C" {

int bcmp(const void* left, const void* right, size_t size) noexcept {
  return memcmp(left, right, size);
}

void* STAND_IN(aligned_alloc)(size_t alignment, size_t size) {
  void* memory;
  return posix_memalign(&memory, alignment < sizeof memory ? sizeof memory : alignment, size)
             ? nullptr
             : memory;
}

int STAND_IN(__fpclassifyf)(float x) {
  return __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x);
}

const uint16_t* const* STAND_IN(__ctype_b_loc)() { return &kClassOfZero; }
const int32_t** STAND_IN(__ctype_toupper_loc)() { return Filled(upper, 'a', 'A'); }
const int32_t** STAND_IN(__ctype_tolower_loc)() { return Filled(lower, 'A', 'a'); }

// tflite::UseGemmlowpOnX86, a weak import that nothing defines.
bool STAND_IN(_ZN6tflite16UseGemmlowpOnX86Ev)() { return false; }
}

STAND_IN_AS_IT_IS(bcmp);
