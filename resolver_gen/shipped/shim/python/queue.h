#pragma once

#include <pthread.h>

namespace shim {

// Counts the forks that led to this process, and guards what each queue does about them.
inline unsigned forks;
inline pthread_mutex_t fork_mutex = PTHREAD_MUTEX_INITIALIZER;

// First come, first served, so that a thread that invokes in a loop cannot starve a reader.
class Queue {
 public:
  bool JoinIfEmpty() {
    if (IsInherited()) return false;
    unsigned ticket = __atomic_load_n(&served_, __ATOMIC_SEQ_CST);
    return __atomic_compare_exchange_n(&issued_, &ticket, ticket + 1, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
  }

  // Never with the GIL, which the thread in front may need for a callback.
  void Join() {
    if (IsInherited()) Empty();
    const unsigned ticket = __atomic_fetch_add(&issued_, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&served_, __ATOMIC_SEQ_CST) == ticket) return;
    pthread_mutex_lock(&mutex_);
    while (__atomic_load_n(&served_, __ATOMIC_SEQ_CST) != ticket) {
      pthread_cond_wait(&advanced_, &mutex_);
    }
    pthread_mutex_unlock(&mutex_);
  }

  void Leave() {
    const unsigned next = __atomic_add_fetch(&served_, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&issued_, __ATOMIC_SEQ_CST) == next) return;
    pthread_mutex_lock(&mutex_);
    pthread_cond_broadcast(&advanced_);
    pthread_mutex_unlock(&mutex_);
  }

 private:
  bool IsInherited() const { return __atomic_load_n(&forks_seen_, __ATOMIC_ACQUIRE) != forks; }

  // The threads that stood in it do not exist in the child of a fork.
  void Empty() {
    pthread_mutex_lock(&fork_mutex);
    if (IsInherited()) {
      issued_ = served_ = 0;
      mutex_ = PTHREAD_MUTEX_INITIALIZER;
      advanced_ = PTHREAD_COND_INITIALIZER;
      __atomic_store_n(&forks_seen_, forks, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&fork_mutex);
  }

  unsigned forks_seen_ = forks;
  unsigned issued_ = 0, served_ = 0;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t advanced_ = PTHREAD_COND_INITIALIZER;
};

}  // namespace shim
