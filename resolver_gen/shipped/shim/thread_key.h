// Keys for thread-specific data. A process has few, so a library that is unloaded gives its back.
#pragma once

#include <pthread.h>

namespace shim {

class ThreadKey {
 public:
  // Gives false if the system refuses. Any thread may call it, at any time.
  bool Make(void (*destructor)(void*) = nullptr);
  void Delete();

  void* Get() const {
    const unsigned made = __atomic_load_n(&key_plus_one_, __ATOMIC_ACQUIRE);
    return made ? pthread_getspecific(made - 1) : nullptr;
  }

  void Set(const void* value) const {
    const unsigned made = __atomic_load_n(&key_plus_one_, __ATOMIC_ACQUIRE);
    if (made) pthread_setspecific(made - 1, value);
  }

 private:
  unsigned key_plus_one_ = 0;
};

// While one lasts, no key is deleted: a program may exit while its other threads still infer.
class KeyUser {
 public:
  KeyUser();
  KeyUser(const KeyUser&) = delete;
  ~KeyUser();
};

// Each owner of a key defines one of these, for the unloading.
void DeleteScopeKey();
void DeleteThreadData();

}  // namespace shim
