// No function that opens a stream is imported, so every stream is standard error.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "porting.h"

namespace {

size_t Print(const void* text, size_t size) {
  return shim::PrintError(static_cast<const char*>(text), size), size;
}

}  // namespace

extern "C" {

int vfprintf(FILE*, const char* format, va_list arguments) {
  char text[1024];
  const int length = vsnprintf(text, sizeof text, format, arguments);
  return length < 0 ? length : Print(text, strlen(text));
}

int fprintf(FILE* stream, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = vfprintf(stream, format, arguments);
  va_end(arguments);
  return length;
}

int fputc(int c, FILE*) { return Print(&c, 1), c; }
int fputs(const char* text, FILE*) { return Print(text, strlen(text)); }
size_t fwrite(const void* text, size_t size, size_t count, FILE*) {
  return Print(text, size * count), count;
}

int STAND_IN(fflush)() { return 0; }
}

STAND_IN_AS_IT_IS(vfprintf);
STAND_IN_AS_IT_IS(fprintf);
STAND_IN_AS_IT_IS(fputc);
STAND_IN_AS_IT_IS(fputs);
STAND_IN_AS_IT_IS(fwrite);
