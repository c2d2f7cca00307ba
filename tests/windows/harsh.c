// Makes Wine punish what Windows does, and more often. It is linked into a program, or is a DLL
// whose `watch` is given a slim library.
//
// - Each thread's stack grows only at its guard page.
// - The bytes below rsp are overwritten at random moments, as an exception's dispatch may do.
// - Linux's stack protector value, at fs:0x28, keeps changing.
// - Every call of an export must keep the registers that Windows preserves.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <windows.h>

#include "checked_call.h"

enum { kPage = 4096, kMostThreads = 64 };

static HANDLE threads[kMostThreads];
static SRWLOCK lock;
static char* volatile code_start, * volatile code_end;

static IMAGE_NT_HEADERS* headers_of(char* module) {
  return (IMAGE_NT_HEADERS*)(module + ((IMAGE_DOS_HEADER*)module)->e_lfanew);
}

static void shrink_stack(void) {
  NT_TIB* tib = (NT_TIB*)NtCurrentTeb();
  DWORD old;
  char* bottom = *(char**)((char*)tib + 0x1478) + 3 * kPage;
  char* limit = (char*)((uintptr_t)&old & -kPage) - kPage;
  VirtualFree(bottom, limit - kPage - bottom, MEM_DECOMMIT);
  VirtualAlloc(limit - kPage, kPage, MEM_COMMIT, PAGE_READWRITE);
  VirtualProtect(limit - kPage, kPage, PAGE_READWRITE | PAGE_GUARD, &old);
  tib->StackLimit = limit;
}

// Gives the thread's place in the list.
static int enrol(void) {
  int at = 0;
  AcquireSRWLockExclusive(&lock);
  while (at < kMostThreads - 1 && threads[at]) at++;
  threads[at] = OpenThread(THREAD_ALL_ACCESS, FALSE, GetCurrentThreadId());
  ReleaseSRWLockExclusive(&lock);
  return at;
}

static DWORD WINAPI scribble(void* unused) {
  LONG(WINAPI * pause)(BOOLEAN, const int64_t*) =
      (void*)GetProcAddress(GetModuleHandleA("ntdll"), "NtDelayExecution");
  for (int misses = 0;; misses++) {
    AcquireSRWLockExclusive(&lock);
    for (int at = 0; at < kMostThreads; at++) {
      CONTEXT state = {.ContextFlags = CONTEXT_CONTROL};
      if (!threads[at] || SuspendThread(threads[at]) == (DWORD)-1) continue;
      const BOOL has_stopped = GetThreadContext(threads[at], &state);
      if (has_stopped && code_start <= (char*)state.Rip && (char*)state.Rip < code_end) {
        char* const end = (char*)state.Rsp;  // Only this page is sure to exist.
        const size_t room = state.Rsp % kPage;
        memset(end - (room < 128 ? room : 128), 0xA5, room < 128 ? room : 128);
        misses = 0;
      }
      ResumeThread(threads[at]);
    }
    ReleaseSRWLockExclusive(&lock);
    pause(FALSE, &(int64_t){misses > 4 ? -20000 : -2000});  // In tenths of a microsecond.
  }
  return unused != NULL;
}

typedef struct {
  LPTHREAD_START_ROUTINE run;
  void* argument;
} Start;

static DWORD WINAPI run_harshly(void* given) {
  const Start start = *(Start*)given;
  const int place = enrol();
  shrink_stack();
  const DWORD result = start.run(start.argument);
  AcquireSRWLockExclusive(&lock);
  CloseHandle(threads[place]), threads[place] = NULL;
  ReleaseSRWLockExclusive(&lock);
  return free(given), result;
}

static HANDLE WINAPI create_thread(void* security, size_t stack, LPTHREAD_START_ROUTINE run,
                                   void* argument, DWORD flags, DWORD* id) {
  Start* start = malloc(sizeof *start);
  *start = (Start){run, argument};
  return CreateThread(security, stack, run_harshly, start, flags, id);
}

// No frame of Wine's own that checks the value is live while a program's code runs.
static void* allocate(size_t size) {
  __asm__ volatile("incb %%fs:0x29" : : : "memory");
  return malloc(size);
}

// Calls `replace` with the name and the word of each of a module's imports.
static void each_import(char* module, void (*replace)(const char*, void**)) {
  const DWORD table = headers_of(module)->OptionalHeader.DataDirectory[1].VirtualAddress;
  for (IMAGE_IMPORT_DESCRIPTOR* dll = (void*)(module + table); dll->Name; dll++) {
    const uint64_t* name = (void*)(module + dll->OriginalFirstThunk);
    for (void** word = (void**)(module + dll->FirstThunk); *name; name++, word++) {
      DWORD old;
      VirtualProtect(word, sizeof *word, PAGE_READWRITE, &old);
      replace(module + *name + 2, word);
      VirtualProtect(word, sizeof *word, old, &old);
    }
  }
}

static void replace_in_library(const char* name, void** word) {
  if (!strcmp(name, "CreateThread")) *word = create_thread;
  if (!strcmp(name, "malloc")) *word = allocate;
}

__declspec(dllexport) void watch(char* library) {
  if (!memcmp((char*)GetModuleHandleA("ucrtbase") + 0x40, "Wine", 4)) {
    fputs("This is Wine's C runtime, not Microsoft's.\n", stderr), ExitProcess(3);
  }
  each_import(library, replace_in_library);
  if (!code_start) enrol(), CreateThread(NULL, 0, scribble, NULL, 0, NULL);
  code_end = NULL, code_start = library;
  code_end = library + headers_of(library)->OptionalHeader.SizeOfImage;
  shrink_stack();
}

static void replace_in_program(const char* name, void** word) {
  if (!strncmp(name, "TfLite", 6)) *word = checked(*word);
}

// A thread that ends while it holds another suspended would leave that so.
static void stop_scribbling(void) { AcquireSRWLockExclusive(&lock); }

__attribute__((constructor)) static void start(void) {
  char* library = (char*)GetModuleHandleA("tensorflowlite_c");
  if (!library) return;
  each_import((char*)GetModuleHandleA(NULL), replace_in_program);
  watch(library);
  atexit(stop_scribbling);
}

// clang's headers call this for clock_gettime, and MinGW's libraries lack it.
int clock_gettime64(clockid_t clock, struct _timespec64* now) {
  return !_timespec64_get(now, TIME_UTC);
}
