// Lets an extension module for macOS, such as stock LiteRT's, call the Python that it is loaded
// into. CPython's ABI is the same on both systems, but for its variadic functions.
#include "darwin.h"

// None of the callers passes a float, or more than these.
#define REST(stack) stack[0], stack[1], stack[2], stack[3], stack[4], stack[5], stack[6], stack[7]

static void* call(const char* name, int named, void* const* arguments, void* const* stack) {
  void* (*function)(void*, ...) = find_in_glibc(name);
  if (named == 1) return function(arguments[0], REST(stack));
  if (named == 2) return function(arguments[0], arguments[1], REST(stack));
  return function(arguments[0], arguments[1], arguments[2], REST(stack));
}

#define FORWARD(name, named)                                                   \
  __attribute__((used)) static void* forward_##name(void* a, void* b, void* c, \
                                                    void* const* stack) {      \
    return call(#name, named, (void*[]){a, b, c}, stack);                      \
  }                                                                            \
  SERVE_VARIADIC(name, forward_##name, x3)

FORWARD(PyErr_Format, 2);
FORWARD(PyObject_CallFunction, 2);
FORWARD(PyObject_CallFunctionObjArgs, 1);
FORWARD(PyObject_CallMethod, 3);
FORWARD(PyTuple_Pack, 1);
FORWARD(PyUnicode_FromFormat, 1);
FORWARD(Py_BuildValue, 1);

void* find_in_python(const char* name) {
  return strncmp(name + (*name == '_'), "Py", 2) ? NULL : find_in_glibc(name);
}
