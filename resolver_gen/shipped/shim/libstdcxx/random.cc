// std::random_device, which seeds the random ops of a model that gives no seed.
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "porting.h"

extern "C" {

[[noreturn]] void STAND_IN(_ZSt20__throw_system_errori)();

void STAND_IN(_ZNSt13random_device7_M_finiEv)() {}

unsigned STAND_IN(_ZNSt13random_device9_M_getvalEv)() {
  unsigned value;
  // An empty root has no /dev, and a kernel before 3.17 has no getrandom.
  if (syscall(SYS_getrandom, &value, sizeof value, 0) == sizeof value) return value;
  const int file = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (file < 0) STAND_IN(_ZSt20__throw_system_errori)();
  ssize_t size;
  do {
    size = read(file, &value, sizeof value);
  } while (size < 0 && errno == EINTR);
  close(file);
  if (size != sizeof value) STAND_IN(_ZSt20__throw_system_errori)();
  return value;
}
}

ALSO_STAND_IN(_ZNSt13random_device7_M_initERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE,
              _ZNSt13random_device7_M_finiEv);
