// An app's standard error goes nowhere, so each line goes to logcat too. No function that opens a
// stream is imported, so every stream is standard error.
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "bionic.h"
#include "crossing.h"

namespace {

pthread_mutex_t line_mutex = PTHREAD_MUTEX_INITIALIZER;
char line[1024];
size_t line_length;

void Log(int priority, const char* text) {
  const shim::ClientCall call;  // An app can set its own logger.
  __android_log_write(priority, "tflite", text);
}

void LogLine(const char* text) {
  static constexpr struct {
    char start[10];
    char priority;
  } kSeverities[] = {{"ERROR: ", kLogError},
                     {"WARNING: ", kLogWarning},
                     {"INFO: ", kLogInfo},
                     {"VERBOSE: ", kLogInfo}};
  for (const auto& [start, priority] : kSeverities) {
    if (!strncmp(text, start, strlen(start))) return Log(priority, text + strlen(start));
  }
  Log(kLogError, text);
}

size_t Print(const void* text, size_t size) {
  pthread_mutex_lock(&line_mutex);
  for (size_t at = 0; at < size; ++at) {
    const char c = line[line_length++] = static_cast<const char*>(text)[at];
    if (c != '\n' && line_length < sizeof line - 1) continue;
    write(STDERR_FILENO, line, line_length);
    line[line_length - (c == '\n')] = '\0';
    LogLine(line);
    line_length = 0;
  }
  pthread_mutex_unlock(&line_mutex);
  return size;
}

}  // namespace

void shim::LogReported(const char* text) { Log(kLogError, text); }

extern "C" {

int vfprintf(FILE*, const char* format, va_list arguments) {
  char text[sizeof line];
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

// cpuinfo logs through this.
ssize_t STAND_IN(write)(int file, const void* bytes, size_t size) {
  return file == STDERR_FILENO ? Print(bytes, size) : write(file, bytes, size);
}
}

STAND_IN_AS_IT_IS(vfprintf);
STAND_IN_AS_IT_IS(fprintf);
STAND_IN_AS_IT_IS(fputc);
STAND_IN_AS_IT_IS(fputs);
STAND_IN_AS_IT_IS(fwrite);
