// The lock on a function's static variable while it is initialised.
#pragma once

namespace shim {

struct StaticLock;

// Lets the next caller in, who initialises the variable unless that is done.
void Unlock(StaticLock* lock);

}  // namespace shim
