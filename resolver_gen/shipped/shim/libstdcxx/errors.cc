// What libstdc++ would throw or print. LiteRT catches none of these, but to throw them again.
#include <stdio.h>

#include "guard.h"
#include "pools.h"
#include "porting.h"

extern "C" {

[[noreturn]] void STAND_IN(_ZSt20__throw_length_errorPKc)() {
  shim::Escape("LiteRT ran out of memory: a size is negative or too large.");
}

[[noreturn]] void STAND_IN(_ZSt20__throw_out_of_rangePKc)() {
  shim::Escape("An index in LiteRT is out of range. Check the model and its input shapes.");
}

[[noreturn]] void STAND_IN(_ZSt19__throw_logic_errorPKc)() {
  shim::Escape("LiteRT met a missing or invalid value.");
}

[[noreturn]] void STAND_IN(_ZSt20__throw_system_errori)() { shim::SystemRefused(); }

// Only std::cerr exists, and only to be given text. Any other use imports more of libstdc++.
char STAND_IN(_ZSt4cerr);

void* STAND_IN(_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l)(
    void* stream, const char* text, long size) {
  fwrite(text, 1, size, stderr);
  return stream;
}

void STAND_IN(_ZNSt8ios_base4InitC1Ev)() {}
}

ALSO_STAND_IN(_ZNSt8ios_base4InitD1Ev, _ZNSt8ios_base4InitC1Ev);
ALSO_STAND_IN(_ZSt24__throw_out_of_range_fmtPKcz, _ZSt20__throw_out_of_rangePKc);
ALSO_STAND_IN(_ZSt24__throw_invalid_argumentPKc, _ZSt19__throw_logic_errorPKc);
ALSO_STAND_IN(_ZSt25__throw_bad_function_callv, _ZSt19__throw_logic_errorPKc);
ALSO_STAND_IN(__cxa_pure_virtual, _ZSt19__throw_logic_errorPKc);
