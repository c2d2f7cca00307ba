// Thread-local variables. Each has a descriptor of three words: a function, a key and an offset.
#include <pthread.h>

#include "darwin.h"

enum { S_THREAD_LOCAL_REGULAR = 0x11, S_THREAD_LOCAL_ZEROFILL, S_THREAD_LOCAL_VARIABLES };

typedef struct {
  void* function;
  const Image* image;
  size_t offset;
} Descriptor;

void set_up_thread_data(Image* image) {
  EACH_SECTION(image, section) {
    if ((uint8_t)section->flags != S_THREAD_LOCAL_VARIABLES) continue;
    pthread_key_create(&image->thread_key, NULL);
    Descriptor* descriptors = (Descriptor*)(image->slide + section->address);
    for (size_t n = 0; n < section->size / sizeof(Descriptor); n++) descriptors[n].image = image;
  }
}

static char* new_copy(const Image* image) {
  uint64_t start = 0, end = 0;
  EACH_SECTION(image, section) {
    const uint8_t type = section->flags;
    if (type != S_THREAD_LOCAL_REGULAR && type != S_THREAD_LOCAL_ZEROFILL) continue;
    start = start ?: section->address, end = section->address + section->size;
  }
  return memcpy(aligned_alloc(64, (end - start + 63) & -64), (void*)(image->slide + start),
                end - start);
}

__attribute__((used)) static char* find_variable(const Descriptor* descriptor) {
  char* copy = pthread_getspecific(descriptor->image->thread_key);
  if (!copy) pthread_setspecific(descriptor->image->thread_key, copy = new_copy(descriptor->image));
  return copy + descriptor->offset;
}

// It may change only x0, x16 and x17.
__attribute__((naked)) static void bootstrap(void) {
  __asm__(
      ".macro each_register operation\n"
      ".irp n, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n \\operation x\\n, [sp, #8 * \\n]\n .endr\n"
      ".irp n, "
      "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
      "\\operation q\\n, [sp, #128 + 16 * \\n]\n .endr\n"
      ".endm\n"
      "sub sp, sp, #640\n str x30, [sp]\n each_register str\n"
      "bl find_variable\n"
      "each_register ldr\n ldr x30, [sp]\n add sp, sp, #640\n ret");
}
SERVE(_tlv_bootstrap, bootstrap);
