// Loads images with what they need, binds their imports by library, and serves dlopen and its kin.
//
// DARWIN_ROOT holds libc++ and libc++abi. With DYLD_FORCE_FLAT_NAMESPACE, a program's exports take
// the place of the system's functions.
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "darwin.h"

enum { S_MOD_INIT_FUNC_POINTERS = 0x9, S_INIT_FUNC_OFFSETS = 0x16, kDarwinNoLoad = 0x10 };
enum { kHasAtomics = 1 << 8 };

Image* images;
static Image *program, *libcxx, *libcxxabi;
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static __thread const char* error;
static char* (*glibc_dlerror)(void);

static void* glibc_dlsym(void* library, const char* name) {
  static void* (*real)(void*, const char*);
  if (!real) real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.17");
  return real(library, name);
}

#define GLIBC(name) ((__typeof__(&name))glibc_dlsym(RTLD_NEXT, #name))

void* find_in_glibc(const char* name) {
  return glibc_dlsym(RTLD_DEFAULT, name) ?: glibc_dlsym(GLIBC(dlopen)("libm.so.6", RTLD_NOW), name);
}

static bool is_mach_o(const char* path) {
  uint32_t magic = 0;
  const int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return false;
  const bool was_read = read(file, &magic, sizeof magic) == sizeof magic;
  close(file);
  return was_read && magic == 0xFEEDFACF;
}

static Image* already_loaded(const char* path) {
  char real[PATH_MAX];
  const char* wanted = realpath(path, real) ? real : path;
  Image* image = images;
  while (image && strcmp(image->path, wanted)) image = image->next;
  return image;
}

static Image* add_image(const char* path);

// Makes a path of a name that may start with @loader_path or @executable_path.
static void expand(const Image* loader, const char* name, const char* rest, char* path) {
  const char* tail = name[0] == '@' ? strchrnul(name, '/') : name;
  const int folder = name[0] == '@' ? strrchr(loader->path, '/') - loader->path : 0;
  snprintf(path, PATH_MAX, "%.*s%s%s", folder, loader->path, tail, rest);
}

// Gives null for a library of the system's.
static Image* add_dependency(const Image* loader, const char* name) {
  if (!strncmp(name, "/usr/lib/", 9) || !strncmp(name, "/System/", 8)) return NULL;
  for (Image* image = images; image; image = image->next) {
    if (image->install_name && !strcmp(image->install_name, name)) return image;
  }
  char path[PATH_MAX];
  if (strncmp(name, "@rpath/", 7)) return expand(loader, name, "", path), add_image(path);
  for (int n = 0; n < loader->search_path_count; n++) {
    expand(loader, loader->search_paths[n], name + 6, path);
    if (is_mach_o(path)) return add_image(path);
  }
  DIE("%s needs %s, which is on no search path", loader->path, name);
}

static Image* add_system_library(const char* name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", getenv("DARWIN_ROOT"), name);
  return add_image(path);
}

static Image* add_image(const char* path) {
  Image* image = already_loaded(path);
  if (image) return image;
  Image** last = &images;
  while (*last) last = &(*last)->next;
  *last = image = map_image(path);
  if (image == images) {
    libcxxabi = add_system_library("libc++abi.dylib");
    libcxx = add_system_library("libc++.1.dylib");
  }
  for (int n = 0; n < image->needed_count; n++) {
    image->dependencies[n] = add_dependency(image, image->needed[n]);
  }
  return image;
}

static void initialise(Image* image) {
  if (!image || image->is_initialised) return;
  image->is_initialised = true;
  for (int n = 0; n < image->needed_count; n++) initialise(image->dependencies[n]);
  EACH_SECTION(image, section) {
    const uint8_t type = section->flags, *start = (uint8_t*)(image->slide + section->address);
    for (uint64_t at = 0; type == S_MOD_INIT_FUNC_POINTERS && at < section->size; at += 8) {
      (*(void (**)(void))(start + at))();
    }
    for (uint64_t at = 0; type == S_INIT_FUNC_OFFSETS && at < section->size; at += 4) {
      ((void (*)(void))(image->base + *(const uint32_t*)(start + at)))();
    }
  }
}

static Image* load(const char* path, bool is_program) {
  pthread_mutex_lock(&mutex);
  Image* loaded = add_image(path);
  if (is_program) program = loaded;
  for (Image* image = images; image; image = image->next) {
    if (image->is_bound) continue;
    image->is_bound = true;
    fix_up(image);
    set_up_thread_data(image);
    protect_image(image);
  }
  // This libc++ sets its streams up with atomics that ARMv8.0 lacks, where an iPhone's would not.
  if (getauxval(AT_HWCAP) & kHasAtomics) initialise(libcxx);
  initialise(libcxxabi), initialise(loaded);
  pthread_mutex_unlock(&mutex);
  return loaded;
}

void* find_anywhere(const char* name) {
  void* address = NULL;
  for (Image* image = images; image && !address; image = image->next) {
    address = find_export(image, name);
  }
  return address;
}

// The unwinder is part of libSystem.
static void* find_in_libsystem(const char* name) {
  return strncmp(name, "_Unwind_", 8) ? find_adapter(name) : find_export(libcxxabi, name);
}

static void called_without_adapter(const char* name) { DIE("%s has no adapter", name); }

// Gives code that ends the process with the name.
static void* trap_for(const char* name) {
  static uint64_t* next;
  if (!next) {
    next =
        mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  // ldr x0, name; ldr x16, function; br x16
  const uint64_t code[] = {0x580000B058000080, 0xD61F0200, (uintptr_t)name,
                           (uintptr_t)called_without_adapter};
  return memcpy((next += 4) - 4, code, sizeof code);
}

void* resolve_import(const Image* image, int ordinal, const char* name, bool is_weak) {
  const char* library = ordinal > 0 ? image->needed[ordinal - 1] : "";
  void* address = NULL;
  if (program && getenv("DYLD_FORCE_FLAT_NAMESPACE")) address = find_export(program, name);
  if (address) return address;
  if (ordinal == 0) return find_export(image, name);
  if (ordinal < 0) {
    address = find_anywhere(name) ?: find_in_libsystem(name) ?: find_in_python(name);
  } else if (image->dependencies[ordinal - 1]) {
    address = find_export(image->dependencies[ordinal - 1], name);
    if (!address && !is_weak) DIE("%s lacks %s", library, name);
  } else if (strstr(library, "/libc++")) {
    address = find_export(libcxx, name) ?: find_export(libcxxabi, name);
  } else if (strstr(library, "/libSystem")) {
    address = find_in_libsystem(name);
  }
  return address || is_weak ? address : trap_for(name);
}

static Image* as_image(const void* handle) {
  Image* image = images;
  while (image && image != handle) image = image->next;
  return image;
}

static Image* image_at(const void* address) {
  Image* image = images;
  while (image && !((void*)image->base <= address && address < (void*)image->end))
    image = image->next;
  return image;
}

// These four are what Linux's code calls.
EXPORT void* dlopen(const char* path, int flags) {
  return is_mach_o(path) ? load(path, false) : GLIBC(dlopen)(path, flags);
}

EXPORT void* dlsym(void* handle, const char* name) {
  const Image* image = as_image(handle);
  if (!image) return glibc_dlsym(handle, name);
  void* address = find_export(image, name);
  if (!address) error = "symbol not found";
  return address;
}

EXPORT int dlclose(void* handle) { return as_image(handle) ? 0 : GLIBC(dlclose)(handle); }

EXPORT char* dlerror(void) {
  const char* own = error;
  error = NULL;
  return own ? (char*)own : glibc_dlerror();
}

// Looking it up clears the last error, so that is done early.
__attribute__((constructor)) static void find_dlerror(void) { glibc_dlerror = GLIBC(dlerror); }

ADAPTER(void*, dlopen, const char* path, int flags) {
  Image* image = path ? already_loaded(path) : NULL;
  if (!image && !(flags & kDarwinNoLoad) && is_mach_o(path)) image = load(path, false);
  if (!image) error = "no such file";
  return image;
}

ADAPTER(void*, dlsym, void* handle, const char* name) {
  enum { kNext = -1, kDefault = -2 };
  if ((intptr_t)handle == kNext) return find_in_libsystem(name);
  return (intptr_t)handle == kDefault ? find_anywhere(name) : dlsym(handle, name);
}

SERVE(dlclose, dlclose);
SERVE(dlerror, dlerror);

ADAPTER(int, dladdr, const void* address, Dl_info* info) {
  const Image* image = image_at(address);
  if (image) *info = (Dl_info){image->path, image->base, NULL, NULL};
  return image != NULL;
}

typedef struct {
  const void* header;
  struct {
    uintptr_t start, size;
  } dwarf, compact;
} UnwindSections;

ADAPTER(bool, _dyld_find_unwind_sections, const void* address, UnwindSections* found) {
  const Image* image = image_at(address);
  if (!image) return false;
  *found = (UnwindSections){.header = image->base};
  EACH_SECTION(image, section) {
    const __typeof__(found->dwarf) range = {image->slide + section->address, section->size};
    if (!strcmp(section->name, "__eh_frame")) found->dwarf = range;
    if (!strcmp(section->name, "__unwind_info")) found->compact = range;
  }
  return true;
}

EXPORT int darwin_run_program(int count, char** arguments) {
  const Image* image = load(arguments[0], true);
  return ((int (*)(int, char**))(image->base + image->entry))(count, arguments);
}

// The programs that this one starts are the host's.
__attribute__((constructor)) static void stop_preloading(void) { unsetenv("LD_PRELOAD"); }
