// Runs arm64 Mach-O files in an aarch64 Linux process. It is preloaded, and answers `dlopen` for
// such files as dyld does. Their imports of libSystem are served by the adapters here, and an
// import with no adapter ends the process, by name, when it is called.
#ifndef TESTS_APPLE_DARWIN_H_
#define TESTS_APPLE_DARWIN_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define DIE(...) (fprintf(stderr, "darwin: " __VA_ARGS__), fputc('\n', stderr), _exit(70))

enum { kPageSize = 16384 };

typedef struct {
  const char* name;
  void* address;
} Adapter;

// Serves the import of that name with some function or variable.
#define SERVE(name, address)                                                           \
  __attribute__((used, retain, section("adapters"))) static Adapter adapter_##name = { \
      #name, (void*)(address)}

// Opens the definition of the function that serves an import.
#define ADAPTER(Result, name, ...)          \
  static Result darwin_##name(__VA_ARGS__); \
  SERVE(name, darwin_##name);               \
  static Result darwin_##name(__VA_ARGS__)

// Darwin passes every variadic argument on the stack. This serves such a function with one that
// takes a pointer to them in the given register, which is also what Darwin's va_list is.
#define SERVE_VARIADIC(name, function, reg)                  \
  __attribute__((naked)) static void variadic_##name(void) { \
    __asm__("mov " #reg ", sp\n b %0" : : "S"(function));    \
  }                                                          \
  SERVE(name, variadic_##name)

// Names here have no leading underscore. Each gives null for one that it lacks.
void* find_adapter(const char* name);
void* find_in_glibc(const char* name);
void* find_in_python(const char* name);

typedef struct {
  uint32_t command, command_size;
  char name[16];
  uint64_t address, size, offset, filled;
  uint32_t most_access, access, section_count, flags;
} Segment;

typedef struct {
  char name[16], segment[16];
  uint64_t address, size;
  uint32_t offset, align, relocations[2], flags, reserved[3];
} Section;

typedef struct {
  const uint8_t *start, *end;
} Bytes;

typedef struct Image {
  char* path;
  const char* install_name;
  const uint8_t* file;
  uint8_t *base, *end;
  // What is added to an address in the file. A program does not start at zero.
  uintptr_t slide;
  const Segment* segments[8];
  int segment_count;
  const char* needed[16];
  struct Image* dependencies[16];
  int needed_count;
  const char* search_paths[8];
  int search_path_count;
  Bytes rebases, binds, weak_binds, lazy_binds, exports, chains;
  uint64_t entry;
  bool is_bound, is_initialised;
  unsigned thread_key;
  struct Image* next;
} Image;

#define EACH_SECTION(image, section)                                           \
  for (int n_ = 0; n_ < (image)->segment_count; n_++)                          \
    for (const Section *section = (const Section*)((image)->segments[n_] + 1), \
                       *end_ = section + (image)->segments[n_]->section_count; \
         section < end_; section++)

// In the order in which they were loaded.
extern Image* images;

Image* map_image(const char* path);
void protect_image(const Image*);
void* find_export(const Image*, const char* name);
uint64_t read_leb128(const uint8_t** cursor);

void fix_up(Image*);
// The address of an import. `ordinal` is as the fixups give it.
void* resolve_import(const Image*, int ordinal, const char* name, bool is_weak);
// The first definition in any image, or null.
void* find_anywhere(const char* name);

void set_up_thread_data(Image*);

#endif  // TESTS_APPLE_DARWIN_H_
