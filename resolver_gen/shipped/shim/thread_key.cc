#include "thread_key.h"

#include <sched.h>

#include "porting.h"

namespace shim {
namespace {

int users;

template <typename T>
bool Replace(T& word, T old, T value) {
  return __atomic_compare_exchange_n(&word, &old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

}  // namespace

bool ThreadKey::Make(void (*destructor)(void*)) {
  if (__atomic_load_n(&key_plus_one_, __ATOMIC_ACQUIRE)) return true;
  pthread_key_t key;
  if (pthread_key_create(&key, destructor)) return false;
  if (!Replace<unsigned>(key_plus_one_, 0, key + 1)) pthread_key_delete(key);
  KeepLoaded();
  return true;
}

void ThreadKey::Delete() {
  if (const unsigned made = __atomic_exchange_n(&key_plus_one_, 0, __ATOMIC_SEQ_CST)) {
    pthread_key_delete(made - 1);
  }
}

KeyUser::KeyUser() {
  __atomic_add_fetch(&users, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(&users, __ATOMIC_SEQ_CST) < 0) sched_yield();
}

KeyUser::~KeyUser() { __atomic_sub_fetch(&users, 1, __ATOMIC_SEQ_CST); }

#ifndef __APPLE__
// An archive's one destructor. It runs at exit too, and a later call makes the keys again.
extern "C" void shim_unload() {
  constexpr int kDeleting = -(1 << 30);
  if (!Replace(users, 0, kDeleting)) return;
  DeleteScopeKey();
  DeleteThreadData();
  __atomic_sub_fetch(&users, kDeleting, __ATOMIC_SEQ_CST);
}
#endif

}  // namespace shim
