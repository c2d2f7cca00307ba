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

double SUPPLIED(log)(double x) { return x < 0 ? Invalid(x) : log(x); }
double SUPPLIED(log2)(double x) { return x < 0 ? Invalid(x) : log2(x); }
float SUPPLIED(logf)(float x) { return x < 0 ? Invalid(x) : logf(x); }
float SUPPLIED(log2f)(float x) { return x < 0 ? Invalid(x) : log2f(x); }
}
