// litert_2 LIBRARY: starts as LiteRT 2's own API does, directly and through its table of functions.
#include <dlfcn.h>

#include "check.h"

typedef int (*Create)(int, void*, void**);

int main(int argc, char** argv) {
  CHECK(argc == 2);
  void *library = dlopen(argv[1], RTLD_NOW), *environment = NULL;
  const Create* table = (const Create*)dlsym(library, "kLiteRtRuntimeBuiltin");
  const Create direct = (Create)dlsym(library, "LiteRtCreateEnvironment");
  CHECK(table && direct);
  printf("%d %d %d\n", direct(0, NULL, &environment), table[0](0, NULL, &environment),
         table[200](0, NULL, &environment));
  return 0;
}
