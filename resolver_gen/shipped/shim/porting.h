// Where the shim meets a system. libstdcxx/ and each platform's own sources stand in for imports of
// LiteRT's, in the ABI that it was compiled for. A build keeps only what it uses of them.
#pragma once

// The link gives LiteRT this symbol in place of its import of that name.
#define STAND_IN(name) stand_in_##name

// Serves a second import with a function of the same file.
#define ALSO_STAND_IN(name, like) \
  extern "C" decltype(stand_in_##like) stand_in_##name __attribute__((alias("stand_in_" #like)))

// LiteRT's own calls of the function with that symbol go here instead.
#define DIVERTED(symbol) diverted_##symbol

// Each platform defines these.
namespace shim {

// Copies a message that went to the client's reporter into the system's log, where that is usual.
void LogReported(const char* text);

// A line to add to /proc/cpuinfo for a chip that needs one, or null.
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

}  // namespace shim
