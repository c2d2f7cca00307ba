// looks_up NAME...: prints those of the names that the program itself exports, as Dart finds them.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  for (int n = 1; n < argc; n++) {
    if (dlsym(RTLD_DEFAULT, argv[n])) puts(argv[n]);
  }
}
