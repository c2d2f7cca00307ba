// The functions of libm that musl lacks, or whose oldest version in glibc gives other bits.
#include <math.h>

#include "porting.h"

namespace {

// The CPU's own NaN, as today's versions give. The oldest give one of the other sign on x86-64.
template <typename Real>
Real Invalid(Real x) {
  return (x - x) / (x - x);
}

}  // namespace

extern "C" {

double STAND_IN(log)(double x) { return x < 0 ? Invalid(x) : log(x); }
double STAND_IN(log2)(double x) { return x < 0 ? Invalid(x) : log2(x); }
float STAND_IN(logf)(float x) { return x < 0 ? Invalid(x) : logf(x); }
float STAND_IN(log2f)(float x) { return x < 0 ? Invalid(x) : log2f(x); }
}
