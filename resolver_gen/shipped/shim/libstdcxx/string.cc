// The members of std::string that LiteRT's compiler did not inline.
#include <stdint.h>
#include <string.h>

#include "porting.h"

#define MEMBER(name) STAND_IN(_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE##name)
#define CONST_MEMBER(name) STAND_IN(_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE##name)

extern "C" {
void* STAND_IN(_Znwm)(size_t size);
void STAND_IN(_ZdlPv)(void* memory);
[[noreturn]] void STAND_IN(_ZSt20__throw_length_errorPKc)();
}

namespace {

constexpr size_t kLongest = PTRDIFF_MAX / 2, kNotFound = SIZE_MAX;

struct String {
  char* text;
  size_t size;
  union {
    char local[16];
    size_t allocated;
  };

  size_t capacity() const { return text == local ? sizeof local - 1 : allocated; }

  void EndAt(size_t end) { text[size = end] = 0; }
};

void CheckLength(size_t kept, size_t added) {
  if (added > kLongest - kept) STAND_IN(_ZSt20__throw_length_errorPKc)();
}

// Gives room for at least `*capacity` characters, and says for how many.
char* Allocate(size_t* capacity, size_t before) {
  CheckLength(0, *capacity);
  if (before < *capacity && *capacity < 2 * before) {
    *capacity = 2 * before < kLongest ? 2 * before : kLongest;
  }
  return static_cast<char*>(STAND_IN(_Znwm)(*capacity + 1));
}

void Construct(String* string, size_t size) {
  string->text = string->local;
  if (size > string->capacity()) {
    string->text = Allocate(&size, 0);
    string->allocated = size;
  }
  string->EndAt(size);
}

String* Splice(String* string, size_t at, size_t removed, const char* source, size_t added) {
  CheckLength(string->size - removed, added);
  char* const old = string->text;
  const size_t tail = string->size - at - removed, size = at + added + tail;
  // Moving the tail could overwrite a source that lies in the string itself.
  const bool is_own = uintptr_t(source) - uintptr_t(old) < string->size;
  const bool moves = size > string->capacity() || (is_own && tail);
  size_t capacity = size > string->capacity() ? size : string->capacity();
  char* const text = moves ? Allocate(&capacity, string->capacity()) : old;
  if (moves) memcpy(text, old, at);
  memmove(text + at + added, old + at + removed, tail);
  if (added) memmove(text + at, source, added);
  if (moves) {
    if (old != string->local) STAND_IN(_ZdlPv)(old);
    string->text = text;
    string->allocated = capacity;
  }
  string->EndAt(size);
  return string;
}

}  // namespace

extern "C" {

char* MEMBER(9_M_createERmm)(String*, size_t* capacity, size_t before) {
  return Allocate(capacity, before);
}

void MEMBER(12_M_constructEmc)(String* string, size_t size, char filler) {
  Construct(string, size);
  memset(string->text, filler, size);
}

void MEMBER(C2EPKcmRKS3_)(String* string, const char* source, size_t size) {
  Construct(string, size);
  if (size) memcpy(string->text, source, size);
}

String* MEMBER(10_M_replaceEmmPKcm)(String* string, size_t at, size_t removed, const char* source,
                                    size_t added) {
  return Splice(string, at, removed, source, added);
}

String* MEMBER(9_M_appendEPKcm)(String* string, const char* source, size_t added) {
  return Splice(string, string->size, 0, source, added);
}

void MEMBER(9_M_assignERKS4_)(String* string, const String* other) {
  Splice(string, 0, string->size, other->text, other->size);
}

size_t CONST_MEMBER(4findEPKcmm)(const String* string, const char* wanted, size_t at, size_t size) {
  for (; at <= string->size && size <= string->size - at; ++at) {
    if (!size || !memcmp(string->text + at, wanted, size)) return at;
  }
  return kNotFound;
}

int CONST_MEMBER(7compareEPKc)(const String* string, const char* other) {
  const size_t size = strlen(other);
  const int order = memcmp(string->text, other, size < string->size ? size : string->size);
  return order ? order : (string->size > size) - (string->size < size);
}
}
