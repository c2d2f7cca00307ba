// Fills an image's pointers and imports, from opcodes or from chains.
#include "darwin.h"

enum { kWord = 8, kAnyImage = -3 };

static uint8_t* site_in(const Image* image, int segment, const uint8_t** cursor) {
  return (uint8_t*)(image->slide + image->segments[segment]->address + read_leb128(cursor));
}

static void rebase(const Image* image) {
  uint8_t* site = NULL;
  for (const uint8_t* at = image->rebases.start; at < image->rebases.end;) {
    const int opcode = *at >> 4, immediate = *at++ & 15;
    uint64_t count = 0, gap = 0;
    if (opcode == 2) site = site_in(image, immediate, &at);
    if (opcode == 3) site += read_leb128(&at);
    if (opcode == 4) site += kWord * immediate;
    if (opcode == 5) count = immediate;
    if (opcode == 6 || opcode == 8) count = read_leb128(&at);
    if (opcode == 7) count = 1;
    if (opcode == 7 || opcode == 8) gap = read_leb128(&at);
    for (; count--; site += kWord + gap) *(uintptr_t*)site += image->slide;
  }
}

static int64_t read_signed_leb128(const uint8_t** cursor) {
  const uint8_t* start = *cursor;
  const uint64_t value = read_leb128(cursor);
  const int bits = 7 * (*cursor - start);
  return bits < 64 && (*cursor)[-1] & 64 ? value - (1ull << bits) : value;
}

// In the table of weak bindings, a word keeps its value unless some image exports the name.
static void bind(const Image* image, Bytes opcodes, bool coalesces) {
  uint8_t *site = NULL, *target = NULL;
  const char* name = NULL;
  int64_t addend = 0;
  int ordinal = 0;
  bool is_weak = false;
  for (const uint8_t* at = opcodes.start; at < opcodes.end;) {
    const int opcode = *at >> 4, immediate = *at++ & 15;
    uint64_t count = opcode >= 9, gap = 0;
    if (opcode == 1) ordinal = immediate;
    if (opcode == 2) ordinal = read_leb128(&at);
    if (opcode == 3) ordinal = immediate ? immediate - 16 : 0;
    if (opcode == 4) name = (const char*)at + 1, is_weak = immediate & 1, at += strlen(name) + 2;
    if (1 <= opcode && opcode <= 4) target = NULL;
    if (opcode == 6) addend = read_signed_leb128(&at);
    if (opcode == 7) site = site_in(image, immediate, &at);
    if (opcode == 8) site += read_leb128(&at);
    if (opcode == 11) gap = kWord * immediate;
    if (opcode == 12) count = read_leb128(&at);
    if (opcode == 10 || opcode == 12) gap = read_leb128(&at);
    if (count && !target) {
      target = coalesces ? find_anywhere(name) : resolve_import(image, ordinal, name, is_weak);
    }
    for (; count--; site += kWord + gap) {
      if (target || !coalesces) *(uintptr_t*)site = (uintptr_t)target + addend;
    }
  }
}

typedef struct {
  uint32_t version, starts, imports, names, import_count, import_format;
} ChainsHeader;

typedef struct {
  uint32_t size;
  uint16_t page_size, pointer_format;
  uint64_t offset;
  uint32_t unused;
  uint16_t page_count, first_links[];
} ChainedSegment;

static uintptr_t chained_import(const Image* image, const ChainsHeader* header, uint32_t number) {
  const uint32_t format = header->import_format, size = 4 << (format - 1);
  const uint32_t* row = (const uint32_t*)(image->chains.start + header->imports + number * size);
  const bool is_wide = format == 3;
  const char* name = (const char*)header + header->names + (is_wide ? row[1] : row[0] >> 9) + 1;
  const int ordinal = is_wide ? (int16_t)row[0] : (int8_t)row[0];
  const int64_t addend = is_wide ? *(const int64_t*)(row + 2) : format == 2 ? (int32_t)row[1] : 0;
  void* target = ordinal == kAnyImage ? find_anywhere(name) : NULL;
  if (!target) target = resolve_import(image, ordinal, name, row[0] >> (is_wide ? 16 : 8) & 1);
  return (uintptr_t)target + addend;
}

static void follow_chain(const Image* image, const ChainedSegment* segment, uint8_t* site) {
  enum { kTargetIsAnOffset = 6 };
  const uintptr_t base =
      segment->pointer_format == kTargetIsAnOffset ? (uintptr_t)image->base : image->slide;
  for (uint64_t step = 1; step; site += 4 * step) {
    const uint64_t link = *(uint64_t*)site;
    step = link >> 51 & 0xFFF;
    *(uintptr_t*)site =
        link >> 63 ? chained_import(image, (const void*)image->chains.start, link & 0xFFFFFF) +
                         (link >> 24 & 0xFF)
                   : base + (link & 0xFFFFFFFFF) + ((link >> 36 & 0xFF) << 56);
  }
}

static void follow_chains(const Image* image) {
  enum { kNoLink = 0xFFFF };
  const ChainsHeader* header = (const void*)image->chains.start;
  const uint32_t* starts = (const uint32_t*)(image->chains.start + header->starts);
  for (uint32_t n = 1; n <= starts[0]; n++) {
    const ChainedSegment* segment = (const void*)((const uint8_t*)starts + starts[n]);
    for (int page = 0; starts[n] && page < segment->page_count; page++) {
      if (segment->first_links[page] == kNoLink) continue;
      uint8_t* start = image->base + segment->offset + page * segment->page_size;
      follow_chain(image, segment, start + segment->first_links[page]);
    }
  }
}

void fix_up(Image* image) {
  rebase(image);
  bind(image, image->binds, false);
  bind(image, image->lazy_binds, false);
  bind(image, image->weak_binds, true);
  if (image->chains.start) follow_chains(image);
}
