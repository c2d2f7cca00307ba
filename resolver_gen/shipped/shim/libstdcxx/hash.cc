// What std::unordered_map leaves to libstdc++: the hash of a string, and when and how far to grow.
#include <stddef.h>
#include <stdint.h>

#include "porting.h"

namespace {

// std::__detail::_Prime_rehash_policy.
struct Growth {
  float most_per_bucket;
  size_t room;

  void Adopt(size_t buckets) { room = buckets * static_cast<double>(most_per_bucket); }
};

struct Decision {
  bool grow;
  size_t buckets;
};

constexpr size_t kFirstRoom = 11;

bool IsPrime(size_t number) {
  for (size_t divisor = 2; divisor <= number / divisor; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number > 1;
}

uint64_t LittleEndian(const unsigned char* bytes, size_t count) {
  uint64_t word = 0;
  while (count--) word = word << 8 | bytes[count];
  return word;
}

}  // namespace

extern "C" {

// MurmurHash64A. It must be libstdc++'s hash, since a client's code fills tables that LiteRT reads.
size_t STAND_IN(_ZSt11_Hash_bytesPKvmm)(const unsigned char* bytes, size_t size, size_t seed) {
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto folded = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = seed ^ size * kFactor;
  for (; size >= 8; bytes += 8, size -= 8) {
    hash = (hash ^ folded(LittleEndian(bytes, 8) * kFactor) * kFactor) * kFactor;
  }
  if (size) hash = (hash ^ LittleEndian(bytes, size)) * kFactor;
  return folded(folded(hash) * kFactor);
}

// libstdc++ skips some primes. Any will do, since a table holds its own number of buckets.
size_t STAND_IN(_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm)(Growth* growth,
                                                                      size_t buckets) {
  if (buckets == 0) return 1;
  while (!IsPrime(buckets)) ++buckets;
  growth->Adopt(buckets);
  return buckets;
}

Decision STAND_IN(_ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm)(Growth* growth,
                                                                             size_t buckets,
                                                                             size_t present,
                                                                             size_t added) {
  size_t items = present + added;
  if (items <= growth->room) return {false, 0};
  if (growth->room == 0 && items < kFirstRoom) items = kFirstRoom;
  const size_t filled = items / static_cast<double>(growth->most_per_bucket);
  if (filled < buckets) {
    growth->Adopt(buckets);
    return {false, 0};
  }
  const size_t wanted = filled < 2 * buckets ? 2 * buckets : filled + 1;
  return {true, STAND_IN(_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm)(growth, wanted)};
}
}
