"""A tiny main input, and a shim that uses it in every way that the linker offers."""

from support.tiny import relink, shim_of

MAIN = """
IMPORT int atoi(const char*);
IMPORT void abort();
FN int twice(int x) { return 2 * x; }
FN int square(int x) { return x * x; }
static __attribute__((noinline, used)) int hidden(int x) asm("hidden");
static int hidden(int x) { return x + 1000; }
FN int optional(int x) { return x + 77; }
FN int unused(int x) { return x - 5; }
FN int both() { return 1; }
FN int via_square(int x) { return square(x) + 1; }
FN void* address_of_twice() { return (void*)twice; }

const char* forty = "40";
int seed = atoi(forty);
struct Guard { int* count; ~Guard() { ++*count; } };
FN void thrower(int x) { if (x) throw x; }
FN int risky(int x, int* cleanups) { Guard guard{cleanups}; thrower(x); return 7; }
FN int fatal(int x) { if (x) abort(); return 3; }
IMPORT long atol(const char*);
long (*parser)(const char*) = atol;
const char* twelve = "12";
FN int parse() { return atol(twelve) + 100 * parser("13"); }

struct Shape { virtual int sides() = 0; };
FN int sides_of(Shape* shape) { return shape->sides(); }
"""
SHIM = """
#define WEAK IMPORT __attribute__((weak))
IMPORT int twice(int), square(int), via_square(int), renamed(int), risky(int, int*), fatal(int);
IMPORT int parse(), seed;
IMPORT void* address_of_twice();
IMPORT long atol(const char*);
WEAK int optional(int);
WEAK int nowhere(int);
IMPORT const unsigned char table[], nothing[];
IMPORT int (*const kernels[])(int), (*const no_kernels[])(int);

FN int calls(int x) { return twice(x) + renamed(x); }
FN int same_address() { return address_of_twice() == (void*)twice; }
FN int reads() { return seed + 2; }
FN int both() { return 2; }
FN int dead(int x) { return via_square(x) + 9; }
FN int maybe(int x) { return optional ? optional(x) : nowhere ? nowhere(x) : -1; }
FN int lookup(int n) { return table[n] + 1000 * ((long)table % 8); }
const unsigned char* last = table + 2;
FN int lookup_last() { return *last; }
FN int kernel(int n) { return kernels[n](5); }
FN int distinct() { const void* volatile p[] = {nothing, no_kernels}; return p[0] != p[1]; }
FN int squares(int x) { return via_square(x); }

FN int guarded(int x) {
  int cleanups = 0;
  try { return risky(x, &cleanups); } catch (...) { return -cleanups; }
}

IMPORT __attribute__((returns_twice)) int _setjmp(void*);
IMPORT __attribute__((noreturn)) void _longjmp(void*, int);
static long escape[64];
FN void on_abort() { _longjmp(escape, 1); }
FN int survives(int x) { return _setjmp(escape) ? -9 : fatal(x); }
FN long own_atol(const char* text) { return atol(text) + 1; }
FN int parses() { return parse(); }
FN int on_trap(const char* message) { return message[0]; }

struct Shape { virtual int sides() = 0; };
struct Triangle : Shape { int sides() override { return 3; } };
IMPORT int sides_of(Shape*);
FN int virtual_call() { Triangle triangle; return sides_of(&triangle); }

static int count = 10, zeroed;
FN int bump() { return ++count + 100 * ++zeroed; }
IMPORT __attribute__((noinline)) int visible(int x) { return x + 4; }
static int (*const steps[])(int) = {twice, calls, visible};
FN int step(int n) { return steps[n](visible(0)); }
FN int choose(int n, int x) {
  switch (n) {
    case 0: return twice(x) + 1;
    case 1: return renamed(x) * 3;
    case 2: return bump() - x;
    case 3: return x << 4;
    case 4: return twice(x + 3) ^ 5;
    case 5: return x / 7;
  }
  return 0;
}
FN const char* word(int n) {
  switch (n) {
    case 0: return "zero";
    case 1: return "one";
    case 2: return "two";
    case 3: return "3";
  }
  return "many";
}
extern const char between[512] = {1};
FN int initial(int n) { return *word(n); }
"""
MAPPINGS = {
    "bindings": {"renamed": "hidden", "optional": None},
    "overrides": {"abort": "on_abort", "atol": "own_atol"},
    "constants": {"table": b"\x07\x08\x09", "nothing": b""},
    "pointer_arrays": {"kernels": ["square", "hidden"], "no_kernels": []},
}
RESULTS = {
    "calls(3)": 1009,
    "same_address()": 1,
    "reads()": 42,
    "both()": 2,
    "twice(4)": 8,
    "maybe(1)": -1,
    "lookup(1)": 8,
    "lookup_last()": 9,
    "kernel(0)": 25,
    "kernel(1)": 1005,
    "distinct()": 1,
    "guarded(0)": 7,
    "guarded(1)": -1,
    "survives(0)": 3,
    "survives(1)": -9,
    "parses()": 1413,
    "virtual_call()": 3,
    "bump()": 111,
    "step(0)": 8,
    "step(2)": 8,
    "choose(1, 1)": 3003,
    "choose(3, 2)": 32,
    "initial(1)": ord("o"),
    "initial(3)": ord("3"),
}
EXPORTS = sorted({call.partition("(")[0] for call in RESULTS})


def relink_with_shim(machine, *exports, **options):
    return relink(MAIN, machine, *exports, shim=shim_of(SHIM, machine, **MAPPINGS), **options)
