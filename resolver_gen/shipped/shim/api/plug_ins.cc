// What Flutter's and Unity's bindings look up besides the C API. There is no cache of weights.
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/lite/c/c_api.h"

struct Cache;

extern "C" {

// Older options hold this pointer where newer ones hold flags, so its low half is zero.
static Cache* NoCache() { return reinterpret_cast<Cache*>(uintptr_t{1} << 32); }

Cache* TfLiteXNNPackDelegateWeightsCacheCreate() { return NoCache(); }
Cache* TfLiteXNNPackDelegateWeightsCacheCreateWithSize(size_t) { return NoCache(); }
bool TfLiteXNNPackDelegateWeightsCacheFinalizeSoft(Cache* cache) { return cache; }
bool TfLiteXNNPackDelegateWeightsCacheFinalizeHard(Cache* cache) { return cache; }
void TfLiteXNNPackDelegateWeightsCacheDelete(Cache*) {}

bool TfLiteXNNPackDelegateCanUseInMemoryWeightCacheProvider() { return false; }
const char* TfLiteXNNPackDelegateInMemoryFilePath() { return ":memory"; }

// A client could do nothing with the pool, since pthreadpool's functions are not exported.
void* TfLiteXNNPackDelegateGetThreadPool(TfLiteDelegate*) { return nullptr; }
}
