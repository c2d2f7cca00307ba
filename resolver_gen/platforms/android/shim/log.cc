// An app's standard error goes nowhere, so each line goes to logcat too.
#include <pthread.h>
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

}  // namespace

void shim::PrintError(const char* text, size_t size) {
  pthread_mutex_lock(&line_mutex);
  for (size_t at = 0; at < size; ++at) {
    const char c = line[line_length++] = text[at];
    if (c != '\n' && line_length < sizeof line - 1) continue;
    write(STDERR_FILENO, line, line_length);
    line[line_length - (c == '\n')] = '\0';
    LogLine(line);
    line_length = 0;
  }
  pthread_mutex_unlock(&line_mutex);
}

void shim::LogReported(const char* text) { Log(kLogError, text); }

extern "C" {

// cpuinfo logs through this.
ssize_t STAND_IN(write)(int file, const void* bytes, size_t size) {
  if (file != STDERR_FILENO) return write(file, bytes, size);
  return shim::PrintError(static_cast<const char*>(bytes), size), size;
}
}
