// The shim is compiled against glibc's headers. This declares what Windows has instead, each in the
// namespace `windows`, and under the symbol that libc.toml gives an import.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "crossing.h"
#include "porting.h"

#define IMPORT(Result, name, ...) \
  __attribute__((visibility("default"))) SYSTEM_ABI Result name(__VA_ARGS__) asm("__imp_" #name)

namespace windows {

using Handle = void*;
constexpr uint32_t kForever = 0xFFFFFFFF;

IMPORT(int, CloseHandle, Handle);
IMPORT(uint32_t, GetLastError);
IMPORT(void, Sleep, uint32_t milliseconds);
IMPORT(int*, _errno);

// Formats a message whose arguments lie in a row of words, as Windows passes them.
int Format(char* text, size_t room, const char* format, const void* arguments);

// Gives a path as Windows' functions take it, for the caller to free, or null.
char16_t* WidePath(const char* path);

// What `pe_enter` puts on the stack after the sixth argument. A function that takes only this gets
// a client's arguments as they lie.
struct Call {
  uintptr_t seventh_to_ninth[3];
  void* const* arguments;
  uintptr_t gate;
};

}  // namespace windows
