// The C library: what glibc has alike, and adapters for what differs.
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "darwin.h"

// Each has the same arguments, layouts and constants in both, for the calls that are made here.
static const char kAlike[] =
    " _exit abort access alarm arc4random atan2 atan2f atoi atol bsearch bzero calloc cbrtf close"
    " cos cosf dup erf erfcf exit exp exp2f expf expm1f fclose fflush fgetc fileno fmodf fopen fork"
    " fputc fputs fread free frexp fseek fseeko ftell ftello ftruncate fwrite getenv getpid getuid"
    " hypot hypotf ldexp log log1p log2f logf lseek memchr memcmp memcpy memmove memset mlock"
    " munmap nan nanf nanosleep pow powf pread putchar puts qsort rand read realloc rewind"
    " sched_yield sin sinf srand strcat strchr strcmp strcpy strdup strerror strlen strncmp strncpy"
    " strndup strnlen strrchr strstr strtod strtof strtol strtoll strtoul strtoull tanh tanhf"
    " ungetc usleep waitpid wcslen wmemchr write ";

void* find_adapter(const char* name) {
  extern Adapter __start_adapters[], __stop_adapters[];
  for (const Adapter* adapter = __start_adapters; adapter < __stop_adapters; adapter++) {
    if (!strcmp(adapter->name, name)) return adapter->address;
  }
  char word[strlen(name) + 3];
  sprintf(word, " %s ", name);
  return strstr(kAlike, word) ? find_in_glibc(name) : NULL;
}

static int do_nothing(void) { return 0; }
SERVE(__cxa_atexit, do_nothing);
SERVE(_tlv_atexit, do_nothing);
SERVE(_dyld_register_func_for_remove_image, do_nothing);
SERVE(backtrace, do_nothing);
SERVE(freelocale, do_nothing);
SERVE(madvise, do_nothing);
SERVE(mbtowc_l, do_nothing);

static void* scribbled(void* memory, size_t size) {
  static int is_wanted = -1;
  if (is_wanted < 0) is_wanted = getenv("MallocScribble") != NULL;
  return memory && is_wanted ? memset(memory, 0xAA, size) : memory;
}

ADAPTER(void*, malloc, size_t size) { return scribbled(malloc(size), size); }

ADAPTER(int, posix_memalign, void** memory, size_t alignment, size_t size) {
  const int error = posix_memalign(memory, alignment, size);
  if (!error) scribbled(*memory, size);
  return error;
}

// Unlike glibc's, it refuses a size that is no multiple of the alignment.
ADAPTER(void*, aligned_alloc, size_t alignment, size_t size) {
  return size % alignment ? NULL : scribbled(aligned_alloc(alignment, size), size);
}

// A va_list whose registers are used up takes every argument from the stack.
typedef union {
  struct {
    void *stack, *general_top, *vector_top;
    int general_left, vector_left;
  } fields;
  va_list list;
} Arguments;

#define AS_LIST(stack) (((Arguments){.fields = {stack, NULL, NULL, 0, 0}}).list)

ADAPTER(int, vsnprintf, char* text, size_t size, const char* format, void* rest) {
  return vsnprintf(text, size, format, AS_LIST(rest));
}
ADAPTER(int, vsnprintf_l, char* text, size_t size, void*, const char* format, void* rest) {
  return vsnprintf(text, size, format, AS_LIST(rest));
}
ADAPTER(int, vfprintf, FILE* file, const char* format, void* rest) {
  return vfprintf(file, format, AS_LIST(rest));
}
ADAPTER(int, vprintf, const char* format, void* rest) { return vprintf(format, AS_LIST(rest)); }
ADAPTER(int, vasprintf, char** text, const char* format, void* rest) {
  return vasprintf(text, format, AS_LIST(rest));
}
ADAPTER(int, vsscanf, const char* text, const char* format, void* rest) {
  return vsscanf(text, format, AS_LIST(rest));
}
SERVE_VARIADIC(snprintf, darwin_vsnprintf, x3);
SERVE_VARIADIC(snprintf_l, darwin_vsnprintf_l, x4);
SERVE_VARIADIC(fprintf, darwin_vfprintf, x2);
SERVE_VARIADIC(printf, darwin_vprintf, x1);
SERVE_VARIADIC(sscanf, darwin_vsscanf, x2);

static int open_with(const char* path, int flags, const int* mode) {
  static const int kFlags[][2] = {
      {0x8, O_APPEND}, {0x200, O_CREAT}, {0x400, O_TRUNC}, {0x800, O_EXCL}, {0x1000000, O_CLOEXEC}};
  int own = flags & O_ACCMODE;
  for (size_t n = 0; n < sizeof kFlags / sizeof *kFlags; n++)
    own |= flags & kFlags[n][0] ? kFlags[n][1] : 0;
  return open(path, own, *mode);
}
SERVE_VARIADIC(open, open_with, x2);

typedef struct {
  int32_t device;
  uint16_t mode;
  char unused[90];
  int64_t size;
  char also_unused[40];
} Status;

static int converted(int result, const struct stat* own, Status* status) {
  if (!result) *status = (Status){.mode = own->st_mode, .size = own->st_size};
  return result;
}

ADAPTER(int, fstat, int file, Status* status) {
  struct stat own;
  return converted(fstat(file, &own), &own, status);
}

ADAPTER(int, stat, const char* path, Status* status) {
  struct stat own;
  return converted(stat(path, &own), &own, status);
}

ADAPTER(void*, mmap, void* address, size_t size, int access, int flags, int file, off_t offset) {
  enum { kSharedPrivateOrFixed = 0x13, kAnonymous = 0x1000 };
  const int own = (flags & kSharedPrivateOrFixed) | (flags & kAnonymous ? MAP_ANONYMOUS : 0);
  return offset % kPageSize ? (errno = EINVAL, MAP_FAILED)
                            : mmap(address, size, access, own, file, offset);
}

ADAPTER(void*, signal, int number, void (*handler)(int)) {
  if (number != SIGABRT) DIE("the signal %d may have another number here", number);
  return signal(number, handler);
}

SERVE(__stdinp, &stdin);
SERVE(__stdoutp, &stdout);
SERVE(__stderrp, &stderr);

static uint64_t stack_guard = 0x5A17C0DE00;
SERVE(__stack_chk_guard, &stack_guard);

// The "C" locale, in which only white space is told apart.
static struct {
  char header[60];
  uint32_t classes[256 * 3];
} locale = {.classes = {['\t' ... '\r'] = 0x4000, [' '] = 0x4000}};
SERVE(_DefaultRuneLocale, &locale);
ADAPTER(void*, newlocale, void) { return &locale; }
ADAPTER(int, ___mb_cur_max_l, void) { return 1; }

ADAPTER(int*, __error, void) { return &errno; }
ADAPTER(int, getpagesize, void) { return kPageSize; }
ADAPTER(size_t, strlcpy, char* to, const char* from, size_t room) {
  return snprintf(to, room, "%s", from);
}

ADAPTER(void*, __memcpy_chk, void* to, const void* from, size_t size, size_t room) {
  if (size > room) abort();
  return memcpy(to, from, size);
}

ADAPTER(void, memset_pattern16, uint8_t* to, const uint8_t* pattern, size_t size) {
  for (size_t at = 0; at < size; at++) to[at] = pattern[at % 16];
}

typedef struct {
  double sine, cosine;
} Doubles;
typedef struct {
  float sine, cosine;
} Floats;
ADAPTER(Doubles, __sincos_stret, double x) { return (Doubles){sin(x), cos(x)}; }
ADAPTER(Floats, __sincosf_stret, float x) { return (Floats){sinf(x), cosf(x)}; }
ADAPTER(__uint128_t, __udivti3, __uint128_t a, __uint128_t b) { return a / b; }
ADAPTER(__uint128_t, __umodti3, __uint128_t a, __uint128_t b) { return a % b; }

ADAPTER(int, clock_gettime, int clock, struct timespec* time) {
  return clock_gettime(clock ? CLOCK_MONOTONIC : CLOCK_REALTIME, time);
}

ADAPTER(uint64_t, clock_gettime_nsec_np, int clock) {
  struct timespec time;
  darwin_clock_gettime(clock, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

// It may change no register but x9 to x11, x16 and x17.
__attribute__((naked)) static void check_stack(void) { __asm__("ret"); }
SERVE(__chkstk_darwin, check_stack);

// glibc's would not fit in Darwin's jmp_buf.
#define EACH_SAVED_PAIR(operation)                                                \
  operation " x19, x20, [x0]\n" operation " x21, x22, [x0, #16]\n" operation      \
            " x23, x24, [x0, #32]\n" operation " x25, x26, [x0, #48]\n" operation \
            " x27, x28, [x0, #64]\n" operation " x29, x30, [x0, #80]\n" operation \
            " d8, d9, [x0, #96]\n" operation " d10, d11, [x0, #112]\n" operation  \
            " d12, d13, [x0, #128]\n" operation " d14, d15, [x0, #144]\n"

__attribute__((naked)) static void set_jump(void) {
  __asm__(EACH_SAVED_PAIR("stp") "mov x1, sp\n str x1, [x0, #160]\n mov w0, #0\n ret");
}
__attribute__((naked)) static void long_jump(void) {
  __asm__(EACH_SAVED_PAIR("ldp") "ldr x2, [x0, #160]\n mov sp, x2\n mov w0, w1\n ret");
}
SERVE(_setjmp, set_jump);
SERVE(_longjmp, long_jump);
