// The simulator's slice for Intel Macs. LiteRT publishes no code for them, so it only lets a
// universal build link. No model opens, and so no other handle is ever made.
#include <stdarg.h>

long write(int file, const void* data, unsigned long size);

typedef void Reporter(void* user_data, const char* format, va_list arguments);

static const char kMessage[] =
    "This slim TensorFlowLiteC has no code for x86-64. Use a device, or the simulator on Apple "
    "silicon without Rosetta.\n";

static void* refuse(Reporter* reporter, void* user_data, ...) {
  va_list none;
  va_start(none, user_data);
  reporter ? reporter(user_data, kMessage, none) : (void)write(2, kMessage, sizeof kMessage - 1);
  va_end(none);
  return 0;
}

#define KEPT __attribute__((used))

KEPT const char* TfLiteVersion(void) { return ""; }
KEPT void* TfLiteModelCreate(void) { return refuse(0, 0); }
KEPT void* TfLiteModelCreateFromFile(void) { return refuse(0, 0); }
KEPT void* TfLiteModelCreateWithErrorReporter(void*, unsigned long, Reporter* to, void* data) {
  return refuse(to, data);
}
KEPT void* TfLiteModelCreateFromFileWithErrorReporter(void*, Reporter* to, void* data) {
  return refuse(to, data);
}

#define DEFINE(name, code) \
  __asm__(".globl _" #name "\n.no_dead_strip _" #name "\n_" #name ": " code "\nret");
#define GIVES_A_STATUS(name) DEFINE(name, "movl $1, %eax")
#define GIVES_OPTIONS(name) DEFINE(name, "movq %rdi, %rax")
#define GIVES_ZERO(name) DEFINE(name, "xorl %eax, %eax\nxorl %edx, %edx")

// scripts/build_shim.py lists all the other exports.
#include "exports.inc"
