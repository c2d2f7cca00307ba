// Runs each case of a program in a child process, so that a crash spoils only that case.
#ifndef TESTS_C_CASES_H_
#define TESTS_C_CASES_H_

#include "check.h"

#ifdef _WIN32
#include <process.h>

// With no fork, the child starts again, and passes over the cases before its own.
static inline int in_child(const char* title) {
  static int number;
  char setting[32];
  const char* chosen = getenv("CASE");
  ++number;
  if (chosen && *chosen) return number == atoi(chosen);
  printf("== %s\n", title);
  fflush(stdout);
  snprintf(setting, sizeof setting, "CASE=%d", number);
  _putenv(setting);
  if (_spawnv(_P_WAIT, __argv[0], (const char* const*)__argv)) puts("DIED");
  _putenv("CASE=");
  return 0;
}
#else
#include <sys/wait.h>
#include <unistd.h>

// Prints a case's title. It is true in the child, which must end with exit().
static inline int in_child(const char* title) {
  printf("== %s\n", title);
  fflush(stdout);
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) return 1;
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  if (status != 0) puts(WIFSIGNALED(status) ? "DIED of a signal" : "DIED at a check");
  return 0;
}
#endif

#define CASE(statement)         \
  do {                          \
    if (in_child(#statement)) { \
      statement;                \
      exit(0);                  \
    }                           \
  } while (0)

#endif  // TESTS_C_CASES_H_
