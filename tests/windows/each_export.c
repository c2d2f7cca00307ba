// each_export DLL NAME...: calls each export with zeros, and prints how many kept every register.
// One whose name follows a * takes or gives a struct by its address.
#include "check.h"
#include "checked_call.h"

static void loses_a_register(void) { __asm__ volatile("pxor %xmm15, %xmm15"); }

int main(int count, char** arguments) {
  static char zeros[8192];
  const HMODULE library = LoadLibraryA(arguments[1]);
  for (int n = 2; n < count; n++) {
    void* word = *arguments[n] == '*' ? zeros : NULL;
    void* function = GetProcAddress(library, arguments[n] + !!word);
    if (!strcmp(arguments[n], "lose")) function = loses_a_register;
    CHECK(function);
    void (*call)(void*, ...) = checked(function);
    call(word, word, word, word, NULL, NULL, NULL, NULL, NULL, NULL);
  }
  printf("%d\n", count - 2);
}
