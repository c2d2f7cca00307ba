// libm. What has one right answer is computed here, since the C runtime's way is slow. The rest is
// the C runtime's, and may differ from glibc's in the last bit.
#include "system.h"

#define UNARY(Real, name)   \
  namespace windows {       \
  IMPORT(Real, name, Real); \
  }                         \
  extern "C" Real STAND_IN(name)(Real x) { return windows::name(x); }
#define BINARY(Real, name, Second)  \
  namespace windows {               \
  IMPORT(Real, name, Real, Second); \
  }                                 \
  extern "C" Real STAND_IN(name)(Real x, Second y) { return windows::name(x, y); }

UNARY(double, ceil)
UNARY(double, cos)
UNARY(double, erf)
UNARY(double, exp)
UNARY(double, floor)
UNARY(double, log)
UNARY(double, log1p)
UNARY(double, log2)
UNARY(double, sin)
UNARY(double, tanh)
UNARY(float, cbrtf)
UNARY(float, cosf)
UNARY(float, erfcf)
UNARY(float, exp2f)
UNARY(float, expf)
UNARY(float, expm1f)
UNARY(float, log2f)
UNARY(float, logf)
UNARY(float, sinf)
UNARY(float, tanhf)
BINARY(double, _hypot, double)
BINARY(double, atan2, double)
BINARY(double, frexp, int*)
BINARY(double, ldexp, int)
BINARY(double, pow, double)
BINARY(float, atan2f, float)
BINARY(float, fmodf, float)
BINARY(float, nextafterf, float)
BINARY(float, powf, float)

ALSO_STAND_IN(cabs, _hypot);  // A complex double is passed as two doubles are.

namespace {

using Complex = _Complex float;

// Every float from here on is whole.
constexpr float kWhole = 1 << 23;

bool HasNoFraction(float x) { return !(__builtin_fabsf(x) < kWhole); }
float Truncated(float x) { return static_cast<int>(x); }
float WithSignOf(float x, float magnitude) { return __builtin_copysignf(magnitude, x); }

// C's Annex G: a product with an infinity is infinite, even where its parts come out as NaN.
bool Recover(float& a, float& b, float& c, float& d) {
  if (!__builtin_isinf(a) && !__builtin_isinf(b)) return false;
  a = WithSignOf(a, !!__builtin_isinf(a)), b = WithSignOf(b, !!__builtin_isinf(b));
  if (c != c) c = WithSignOf(c, 0);
  if (d != d) d = WithSignOf(d, 0);
  return true;
}

}  // namespace

extern "C" {

float STAND_IN(rintf)(float x) {
  return HasNoFraction(x) ? x : WithSignOf(x, __builtin_fabsf(x) + kWhole - kWhole);
}

float STAND_IN(roundf)(float x) {
  if (HasNoFraction(x)) return x;
  const float magnitude = __builtin_fabsf(x), whole = Truncated(magnitude);
  return WithSignOf(x, whole + (magnitude - whole >= 0.5f));
}

float STAND_IN(floorf)(float x) {
  return HasNoFraction(x) ? x : WithSignOf(x, Truncated(x) - (Truncated(x) > x));
}

float STAND_IN(ceilf)(float x) { return -STAND_IN(floorf)(-x); }

long STAND_IN(lrintf)(float x) {
  long whole;
  asm("cvtss2si %1, %0" : "=r"(whole) : "x"(x));
  return whole;
}

double STAND_IN(sqrt)(double x) { return __builtin_elementwise_sqrt(x); }
float STAND_IN(sqrtf)(float x) { return __builtin_elementwise_sqrt(x); }
float STAND_IN(nanf)() { return __builtin_nanf(""); }
float STAND_IN(cabsf)(Complex z) { return windows::_hypot(__real__ z, __imag__ z); }

void STAND_IN(sincosf)(float x, float* sine, float* cosine) {
  *sine = windows::sinf(x), *cosine = windows::cosf(x);
}

// LiteRT's own copy keeps its result below the stack pointer.
Complex DIVERTED(__mulsc3)(float a, float b, float c, float d) {
  const float ac = a * c, bd = b * d, ad = a * d, bc = b * c;
  const Complex product = {ac - bd, ad + bc};
  if (!__builtin_isnan(__real__ product) || !__builtin_isnan(__imag__ product)) return product;
  const bool left = Recover(a, b, c, d), right = Recover(c, d, a, b);
  if (!left && !right) {
    if (!__builtin_isinf(ac) && !__builtin_isinf(bd) && !__builtin_isinf(ad) &&
        !__builtin_isinf(bc)) {
      return product;
    }
    float* const parts[] = {&a, &b, &c, &d};
    for (float* part : parts) {
      if (*part != *part) *part = WithSignOf(*part, 0);
    }
  }
  return {__builtin_inff() * (a * c - b * d), __builtin_inff() * (a * d + b * c)};
}
}

ALSO_STAND_IN(nearbyintf, rintf);
