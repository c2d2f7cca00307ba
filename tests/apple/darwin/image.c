// Maps one Mach-O file, and looks its exports up.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "darwin.h"

enum {
  LC_LOAD_DYLIB = 0xC,
  LC_ID_DYLIB = 0xD,
  LC_SEGMENT_64 = 0x19,
  LC_CODE_SIGNATURE = 0x1D,
  LC_LOAD_WEAK_DYLIB = 0x18,
  LC_RPATH = 0x1C,
  LC_REEXPORT_DYLIB = 0x1F,
  LC_DYLD_INFO = 0x22,
  LC_MAIN = 0x28,
  LC_DYLD_EXPORTS_TRIE = 0x33,
  LC_DYLD_CHAINED_FIXUPS = 0x34,
  SG_READ_ONLY = 0x10,
  EXPORT_IS_A_REEXPORT = 8,
};

uint64_t read_leb128(const uint8_t** cursor) {
  uint64_t value = 0;
  int shift = 0;
  do value |= (uint64_t)(**cursor & 127) << shift, shift += 7;
  while (*(*cursor)++ & 128);
  return value;
}

static Bytes table(const Image* image, const uint32_t* offset_and_size) {
  const uint8_t* start = image->file + offset_and_size[0];
  return (Bytes){start, start + offset_and_size[1]};
}

static void read_commands(Image* image) {
  const uint32_t *header = (const uint32_t*)image->file, *command = header + 8;
  bool is_signed = false;
  for (uint32_t left = header[4]; left--; command += command[1] / 4) {
    const char* text = (const char*)command + command[2];
    switch (command[0] & 0xFF) {
      case LC_SEGMENT_64:
        image->segments[image->segment_count++] = (const Segment*)command;
        break;
      case LC_ID_DYLIB:
        image->install_name = text;
        break;
      case LC_LOAD_DYLIB:
      case LC_LOAD_WEAK_DYLIB:
      case LC_REEXPORT_DYLIB:
        image->needed[image->needed_count++] = text;
        break;
      case LC_RPATH:
        image->search_paths[image->search_path_count++] = text;
        break;
      case LC_DYLD_INFO:
        image->rebases = table(image, command + 2);
        image->binds = table(image, command + 4);
        image->weak_binds = table(image, command + 6);
        image->lazy_binds = table(image, command + 8);
        image->exports = table(image, command + 10);
        break;
      case LC_DYLD_EXPORTS_TRIE:
        image->exports = table(image, command + 2);
        break;
      case LC_DYLD_CHAINED_FIXUPS:
        image->chains = table(image, command + 2);
        break;
      case LC_MAIN:
        image->entry = *(const uint64_t*)(command + 2);
        break;
      case LC_CODE_SIGNATURE:
        is_signed = true;
    }
  }
  if (!is_signed) DIE("%s has no signature", image->path);
}

// The first segment of a program only reserves the lowest addresses.
static bool is_mapped(const Segment* segment) { return segment->access; }

Image* map_image(const char* path) {
  struct stat status;
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0 || fstat(file, &status)) DIE("cannot read %s", path);
  Image* image = calloc(1, sizeof *image);
  image->path = realpath(path, NULL);
  image->file = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  read_commands(image);

  const Segment *first = image->segments[!is_mapped(image->segments[0])],
                *last = image->segments[image->segment_count - 1];
  const size_t size = last->address + last->size - first->address;
  void* room = mmap(NULL, size + kPageSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  image->base = (uint8_t*)(((uintptr_t)room + kPageSize - 1) & -(uintptr_t)kPageSize);
  image->end = image->base + size;
  image->slide = (uintptr_t)image->base - first->address;
  for (int n = 0; n < image->segment_count; n++) {
    const Segment* segment = image->segments[n];
    if (!is_mapped(segment)) continue;
    if ((segment->address | segment->offset) % kPageSize) DIE("%s cannot be mapped", path);
    void* start = (void*)(image->slide + segment->address);
    mprotect(start, segment->size, segment->access);
    if (segment->filled) {
      mmap(start, segment->filled, segment->access, MAP_PRIVATE | MAP_FIXED, file, segment->offset);
    }
  }
  close(file);
  return image;
}

void protect_image(const Image* image) {
  for (int n = 0; n < image->segment_count; n++) {
    const Segment* segment = image->segments[n];
    if (segment->flags & SG_READ_ONLY) {
      mprotect((void*)(image->slide + segment->address), segment->size, PROT_READ);
    }
  }
}

void* find_export(const Image* image, const char* name) {
  char stored[strlen(name) + 2];
  const char* rest = strcat(strcpy(stored, "_"), name);
  const uint8_t* node = image->exports.start < image->exports.end ? image->exports.start : NULL;
  while (node) {
    const uint64_t size = read_leb128(&node);
    if (size && !*rest) {
      return read_leb128(&node) & EXPORT_IS_A_REEXPORT ? NULL : image->base + read_leb128(&node);
    }
    const uint8_t* edge = node + size;
    node = NULL;
    for (int left = *edge++; left-- && !node;) {
      const size_t length = strlen((const char*)edge);
      const bool matches = !strncmp((const char*)edge, rest, length);
      edge += length + 1;
      const uint64_t child = read_leb128(&edge);
      if (matches) rest += length, node = image->exports.start + child;
    }
  }
  return NULL;
}
