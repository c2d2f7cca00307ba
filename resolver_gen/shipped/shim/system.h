// The system_*.cc files stand in for libstdc++, and for what old glibc or musl lack. They follow
// the ABI that LiteRT was compiled for. A build keeps only what it uses of them.
#pragma once

// The link gives LiteRT this symbol in place of its import of that name.
#define SUPPLIED(name) supplied_##name

// Serves a second import with a function of the same file.
#define ALSO_SUPPLIED(name, like) \
  extern "C" decltype(supplied_##like) supplied_##name __attribute__((alias("supplied_" #like)))
