// Where the shim meets a system. Its stand-ins replace imports of LiteRT's, in the ABI that it was
// compiled for: glibc/ and libstdcxx/ for Linux's code, and darwin/ for Apple's. A platform may add
// its own. A build keeps only what it uses of them.
#pragma once

#include <stddef.h>

// The link gives LiteRT this symbol in place of its import of that name.
#define STAND_IN(name) stand_in_##name

// Serves a second import with a function of the same file.
#define ALSO_STAND_IN(name, like) \
  extern "C" decltype(stand_in_##like) stand_in_##name __attribute__((alias("stand_in_" #like)))

// A function that the system lacks serves the shim under its own name, and LiteRT under this one.
#define STAND_IN_AS_IT_IS(name) extern "C" void STAND_IN(name)() __attribute__((alias(#name)))

// LiteRT's own calls of the function with that symbol go here instead.
#define DIVERTED(symbol) diverted_##symbol

// Each platform defines these.
namespace shim {

// Copies a message that went to the client's reporter into the system's log, where that is usual.
void LogReported(const char* text);

// Writes to standard error, for a platform that takes non_glibc/.
void PrintError(const char* text, size_t size);

// For Linux's code, a line to add to /proc/cpuinfo for a chip that needs one, or null.
const char* ChipLine();

// A hook runs if its thread is cancelled or exits, with or without a C++ runtime. It must be a
// local variable. Removing one also removes those that were added after it.
struct ThreadEndHook {
  void* room[4];
};
void AddHook(ThreadEndHook*, void (*function)(void*), void* argument);
void RemoveHooksFrom(ThreadEndHook*);

// A request that comes between these two is acted on at the next cancellation point.
int DeferCancellation();
void RestoreCancellation(int state);

// Says why this chip cannot run LiteRT's code, or gives null.
#ifdef SHIM_CHECKS_CHIP
const char* ChipObjection();
#else
inline const char* ChipObjection() { return nullptr; }
#endif

// Keeps the library from being unloaded. ELF has a flag for that, and its archives clean up.
#if defined(__APPLE__) || defined(SHIM_ON_WINDOWS)
void KeepLoaded();
#else
inline void KeepLoaded() {}
#endif

}  // namespace shim
