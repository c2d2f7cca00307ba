// stand_ins PART: compares a part of the shim with the real libstdc++, on seeded operations.
#include <atomic>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "check.h"

using Node = std::_Rb_tree_node_base;
using Growth = std::__detail::_Prime_rehash_policy;
using std::string;

#define OURS(name) asm("stand_in_" name)
#define STRING "St7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
Node* Next(Node*) OURS("_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base");
Node* Previous(Node*) OURS("_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base");
void Insert(bool, Node*, Node*, Node&)
    OURS("_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_");
Node* Erase(Node*, Node&) OURS("_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_");
size_t Hash(const void*, size_t, size_t) OURS("_ZSt11_Hash_bytesPKvmm");
size_t Buckets(Growth*, size_t) OURS("_ZNKSt8__detail20_Prime_rehash_policy11_M_next_bktEm");
std::pair<bool, size_t> MustGrow(Growth*, size_t, size_t, size_t)
    OURS("_ZNKSt8__detail20_Prime_rehash_policy14_M_need_rehashEmmm");
void Fill(void*, size_t, char) OURS("_ZN" STRING "12_M_constructEmc");
void Copy(void*, const char*, size_t) OURS("_ZN" STRING "C2EPKcmRKS3_");
void Replace(string&, size_t, size_t, const char*, size_t) OURS("_ZN" STRING "10_M_replaceEmmPKcm");
void Append(string&, const char*, size_t) OURS("_ZN" STRING "9_M_appendEPKcm");
void Assign(string&, const string&) OURS("_ZN" STRING "9_M_assignERKS4_");
size_t Find(const string&, const char*, size_t, size_t) OURS("_ZNK" STRING "4findEPKcmm");
int Compare(const string&, const char*) OURS("_ZNK" STRING "7compareEPKc");
int Acquire(int64_t*) OURS("__cxa_guard_acquire");
void Release(int64_t*) OURS("__cxa_guard_release");

namespace shim {
struct StaticLock;
StaticLock** InitialisingStatic() {
  thread_local StaticLock* innermost;
  return &innermost;
}
void Unlock(StaticLock*);
void Escape(const char*) { abort(); }
void SystemRefused() { abort(); }
}  // namespace shim

size_t Below(size_t limit) {
  static std::mt19937_64 random(1);
  return random() % limit;
}

string Text(size_t longest, int letters) {
  string text(Below(longest), 0);
  for (char& letter : text) letter = 255 - Below(letters);
  return text;
}

// Two trees of the same keys, which must stay alike in every link and colour.
void Trees(size_t keys) {
  std::vector<Node> ours(keys + 1), real(keys + 1);
  const auto twin = [&](Node* node) { return node ? &ours[node - real.data()] : nullptr; };
  Node& header = real[keys];
  header = {std::_S_red, nullptr, &header, &header};
  ours[keys] = {std::_S_red, nullptr, &ours[keys], &ours[keys]};
  std::set<size_t> present;
  for (int step = 0; step < 20000; ++step) {
    const size_t key = Below(keys);
    Node *node = &real[key], *parent = &header;
    if (present.erase(key)) {
      CHECK(Erase(twin(node), ours[keys]) == twin(std::_Rb_tree_rebalance_for_erase(node, header)));
    } else {
      for (Node* at = header._M_parent; at; at = node < at ? at->_M_left : at->_M_right)
        parent = at;
      Insert(node < parent, twin(node), twin(parent), ours[keys]);
      std::_Rb_tree_insert_and_rebalance(node < parent, node, parent, header);
      present.insert(key);
    }
    const auto alike = [&](Node* one) {
      const Node& other = *twin(one);
      return other._M_color == one->_M_color && other._M_parent == twin(one->_M_parent) &&
             other._M_left == twin(one->_M_left) && other._M_right == twin(one->_M_right);
    };
    CHECK(alike(&header));
    for (size_t each : present) {
      Node* next = std::_Rb_tree_increment(&real[each]);
      CHECK(alike(&real[each]));
      CHECK(Next(&ours[each]) == twin(next) && Previous(twin(next)) == &ours[each]);
    }
  }
}

void Hashes() {
  for (int step = 0; step < 20000; ++step) {
    const string text = Text(70, 256);
    const size_t seed = Below(SIZE_MAX);
    CHECK(Hash(text.data(), text.size(), seed) == std::_Hash_bytes(text.data(), text.size(), seed));
  }
}

// Both grow at the same moments. libstdc++ may then choose a somewhat larger prime.
void Growths(float load) {
  Growth ours(load);
  for (size_t buckets = 1, items = 0, added; items < 100000; items += added) {
    added = 1 + Below(3);
    Growth real = ours;
    const auto [grows, wanted] = real._M_need_rehash(buckets, items, added);
    const auto [we_grow, chosen] = MustGrow(&ours, buckets, items, added);
    CHECK(we_grow == grows && chosen <= wanted && chosen >= wanted * 0.9);
    if (grows) buckets = chosen;
    CHECK(ours._M_state() == size_t(buckets * double(load)) && ours._M_state() >= items + added);
  }
  for (size_t least = 0; least <= 97; ++least) {  // Up to here, it skips none.
    CHECK(Buckets(&ours, least) == Growth(load)._M_next_bkt(least));
  }
}

void Strings() {
  for (int step = 0; step < 50000; ++step) {
    string real = Text(40, 2), ours;
    const string other = Text(step % 2 ? 40 : 4, 2);
    if (Below(4)) {
      Copy(&ours, real.data(), real.size());
    } else {
      Fill(&ours, real.size(), 'x');
      real.assign(real.size(), 'x');
    }
    for (int edit = 0; edit < 3; ++edit) {
      const size_t at = Below(real.size() + 1), count = Below(real.size() - at + 1);
      const size_t from = Below(real.size() + 1), own = Below(real.size() - from + 1);
      CHECK(Find(ours, other.data(), 2 * at, other.size()) == real.find(other, 2 * at));
      const int order = Compare(ours, other.c_str()), wanted = real.compare(other.c_str());
      CHECK((order < 0) == (wanted < 0) && (order > 0) == (wanted > 0));
      switch (Below(6)) {
        case 0:
          Replace(ours, at, count, other.data(), other.size()), real.replace(at, count, other);
          break;
        case 1:
          Replace(ours, at, count, &ours[from], own), real.replace(at, count, &real[from], own);
          break;
        case 2:
          Append(ours, &ours[from], own), real.append(&real[from], own);
          break;
        case 3:
          Assign(ours, other), real = other;
          break;
        case 4:
          Assign(ours, ours);
          break;
        default:
          Append(ours, other.data(), other.size()), real += other;
      }
      CHECK(ours == real && !ours.c_str()[ours.size()] && ours.capacity() >= ours.size());
    }
  }
}

void Statics() {
  static int64_t locks[200], outer, inner;
  std::atomic<int> initialised = 0;
  const auto race = [&] {
    for (int64_t& lock : locks) {
      if (!Acquire(&lock)) continue;
      std::this_thread::yield();
      ++initialised;
      Release(&lock);
    }
  };
  std::thread rival(race);
  race();
  rival.join();
  CHECK(initialised == 200 && *reinterpret_cast<char*>(locks) == 1);

  // An escape from two nested initialisers leaves both to be tried again.
  CHECK(Acquire(&outer) && Acquire(&inner));
  while (shim::StaticLock* held = *shim::InitialisingStatic()) shim::Unlock(held);
  CHECK(Acquire(&outer) && Acquire(&inner));
}

int main(int, char** argv) {
  const string part = argv[1];
  if (part == "tree") {
    for (size_t keys : {1, 3, 12, 200}) Trees(keys);
  } else if (part == "hash") {
    Hashes();
  } else if (part == "growth") {
    for (float load : {1.0f, 0.5f, 2.0f}) Growths(load);
  } else if (part == "string") {
    Strings();
  } else {
    CHECK(part == "statics");
    Statics();
  }
}
