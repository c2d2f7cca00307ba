// random MODEL: prints a hash of the model's output.
#include "client.h"

int main(int argc, char** argv) {
  CHECK(argc == 2);
  printf("%llx\n", (unsigned long long)digest(allocated(argv[1], NULL), 0));
  return 0;
}
