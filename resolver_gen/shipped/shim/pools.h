// LiteRT's pools start, lock and wait through these, which tell the guard.
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "porting.h"

namespace shim {

constexpr int64_t kSecond = 1'000'000'000;
// How soon a caller sees that a thread which it waits for has escaped. LiteRT waits in loops.
constexpr int64_t kShortWait = kSecond / 10;

int64_t Nanoseconds(clockid_t);

// Ends the guarded call, since the system gave no thread or lock.
[[noreturn]] void SystemRefused();

}  // namespace shim

extern "C" {

int STAND_IN(pthread_create)(pthread_t*, const pthread_attr_t*, void* (*run)(void*), void*);
int STAND_IN(pthread_mutex_lock)(pthread_mutex_t*);
int STAND_IN(pthread_mutex_unlock)(pthread_mutex_t*);
int STAND_IN(pthread_cond_wait)(pthread_cond_t*, pthread_mutex_t*);
}
