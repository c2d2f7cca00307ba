// repeats MODEL: runs it for a second or two, and fails if a round gives other bytes or hangs.
#include <windows.h>

#include "client.h"

static volatile int rounds;

static DWORD WINAPI end_a_hang(void* unused) {
  for (int before = -1; before != rounds; Sleep(8000)) before = rounds;
  return TerminateProcess(GetCurrentProcess(), 5);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  TfLiteInterpreter* interpreter = allocated(argv[1], NULL);
  CreateThread(NULL, 0, end_a_hang, NULL, 0, NULL);
  const uint64_t first = digest(interpreter, 0);
  while (++rounds < 1000) CHECK(digest(interpreter, 0) == first);
}
