// JNI finds a native by its name alone, so classes of another release would pass other arguments.
#pragma once

#include "java.h"

namespace java {

// The releases differ in `createInterpreter`. LiteRT's later ones take a second boolean.
enum class Classes { kUnknown, kOneBoolean, kTwoBooleans };

// It throws if they are unknown.
Classes LoadedClasses(Env*);

}  // namespace java
