// The little of a standard library that the shim needs. Nothing here throws.
#pragma once

#include <stdlib.h>
#include <string.h>

inline void* operator new(size_t, void* place) noexcept { return place; }

namespace shim {

template <typename T>
T* New() {
  void* place = malloc(sizeof(T));
  return place ? new (place) T() : nullptr;
}

template <typename T>
void Delete(T* object) {
  if (object) object->~T();
  free(object);
}

// A growing array of plain values.
template <typename T>
class List {
 public:
  List() = default;
  List(const List&) = delete;
  ~List() { free(items_); }

  [[nodiscard]] bool Add(const T& item) {
    if ((size_ & (size_ - 1)) == 0) {  // The room doubles at each power of two.
      void* larger = realloc(items_, (size_ ? 2 * size_ : 1) * sizeof(T));
      if (!larger) return false;
      items_ = static_cast<T*>(larger);
    }
    items_[size_++] = item;
    return true;
  }

  void Clear() { size_ = 0; }

  size_t size() const { return size_; }
  T* begin() const { return items_; }
  T* end() const { return items_ + size_; }
  T& operator[](size_t index) const { return items_[index]; }

 private:
  T* items_ = nullptr;
  size_t size_ = 0;
};

}  // namespace shim
