// The shim is compiled against glibc's headers. This declares what bionic has instead.
#pragma once

#include "porting.h"

constexpr int kPropertyBytes = 92;
enum LogPriority { kLogInfo = 4, kLogWarning = 5, kLogError = 6 };

extern "C" {
int* __errno();
int __system_property_get(const char* name, char value[kPropertyBytes]);
int __android_log_write(int priority, const char* tag, const char* text);
void __pthread_cleanup_push(shim::ThreadEndHook*, void (*)(void*), void*);
void __pthread_cleanup_pop(shim::ThreadEndHook*, int run);
}
