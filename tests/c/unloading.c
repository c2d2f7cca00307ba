// unloading LIBRARY MODEL: runs the library's `main` on a model, and unloads it, three times.
#include <dlfcn.h>

#include "check.h"

int main(int argc, char** argv) {
  for (int i = 0; i < 3; i++) {
    void* library = dlopen(argv[1], RTLD_NOW);
    CHECK(library);
    int (*run)(int, char**) = dlsym(library, "main");
    CHECK(run(argc - 1, argv + 1) == 0 && dlclose(library) == 0);
    CHECK(!dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
  }
  return 0;
}
