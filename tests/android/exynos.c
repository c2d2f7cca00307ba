// Preloaded, it says what an Exynos 9810's kernel does: that every core has what its little ones
// have. $PROPERTY, if set, names the one system property that has the value $VALUE.
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

unsigned long getauxval(unsigned long type) {
  unsigned long (*real)(unsigned long) = dlsym(RTLD_NEXT, "getauxval");
  const unsigned long claimed = HWCAP_ATOMICS | HWCAP_FPHP | HWCAP_ASIMDHP | HWCAP_ASIMDRDM;
  // Android's newer C libraries would use those atomics too, and the test is of our library alone.
  Dl_info caller;
  const int is_ours = type == AT_HWCAP && dladdr(__builtin_return_address(0), &caller) &&
                      strstr(caller.dli_fname, "libtensorflowlite");
  return real(type) | (is_ours ? claimed : 0);
}

int __system_property_get(const char* name, char* value) {
  const char* known = getenv("PROPERTY");
  return strlen(strcpy(value, known && !strcmp(name, known) ? getenv("VALUE") : ""));
}
