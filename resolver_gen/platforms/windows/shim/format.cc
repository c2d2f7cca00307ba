// printf's formats. Each conversion goes to the C runtime by itself, since its arguments lie
// elsewhere and its `long` is narrower.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "system.h"

namespace windows {

IMPORT(int, __stdio_common_vsprintf, uint64_t options, char*, size_t, const char* format,
       void* locale, const void* arguments);

int Format(char* text, size_t room, const char* format, const void* arguments) {
  constexpr uint64_t kAsInC99 = 2;
  return __stdio_common_vsprintf(kAsInC99, text, room, format, nullptr, arguments);
}

}  // namespace windows

namespace {

// One conversion, as Windows spells it, with its arguments.
struct Conversion {
  char format[32];
  uint64_t arguments[3];

  // Gives the end of its part of the format, or null if the C runtime would refuse it.
  const char* Read(const char* start, va_list list) {
    const char* next = start + 1;
    uint64_t* argument = arguments;
    for (; *next && strchr("-+ #0123456789.*", *next); ++next) {
      if (*next == '*' && argument < arguments + 2) *argument++ = va_arg(list, int);
    }
    size_t length = next - start;
    if (length > sizeof format - sizeof "llu") return nullptr;
    memcpy(format, start, length);
    const char* size = next;
    while (*next && strchr("hljzt", *next)) ++next;
    if (!*next || next - size > 2 || !strchr("diouxXcspaAeEfFgG%", *next)) return nullptr;
    for (; size < next && *size == 'h'; ++size) format[length++] = 'h';
    if (size < next && strchr("diouxX", *next)) format[length++] = 'l', format[length++] = 'l';
    format[length++] = *next, format[length] = '\0';
    if (strchr("aAeEfFgG", *next)) {
      *argument = __builtin_bit_cast(uint64_t, va_arg(list, double));
    } else if (*next != '%') {
      *argument = va_arg(list, uint64_t);
    }
    return next + 1;
  }
};

}  // namespace

extern "C" {

int vsnprintf(char* text, size_t room, const char* format, va_list arguments) noexcept {
  size_t length = 0;
  while (*format) {
    const size_t left = length < room ? room - length : 0;
    Conversion one;
    if (const char* end = *format == '%' ? one.Read(format, arguments) : nullptr) {
      const int added =
          windows::Format(left ? text + length : nullptr, left, one.format, one.arguments);
      length += added > 0 ? added : 0, format = end;
    } else {
      if (left) text[length] = *format;
      ++length, ++format;
    }
  }
  if (room) text[length < room ? length : room - 1] = '\0';
  return length;
}

int snprintf(char* text, size_t room, const char* format, ...) noexcept {
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(text, room, format, arguments);
  va_end(arguments);
  return length;
}
}

STAND_IN_AS_IT_IS(vsnprintf);
STAND_IN_AS_IT_IS(snprintf);
