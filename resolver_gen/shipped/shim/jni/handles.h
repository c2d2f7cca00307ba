// What Java's handles stand for.
#pragma once

#include "api/interpreter.h"
#include "api/signature.h"
#include "java.h"

namespace java {

// What LiteRT has reported since the last exception.
struct Messages {
  char text[1024] = {};

  static void Append(void* messages, const char* format, va_list);

  // Whatever upstream throws there, a model that needs what was cut is an illegal argument.
  int Throw(Env*, Exception, const char* failure);
};

// A tensor is found afresh at each use, since allocating or invoking can move it.
struct Tensor {
  const TfLiteInterpreter* interpreter;
  int graph;
  int index;
  bool is_of_a_runner;
};

// Java never deletes a runner, nor its tensors. So they are made once, and the interpreter's.
struct Runner {
  TfLiteSignatureRunner* native;
  shim::List<Tensor> inputs, outputs;

  ~Runner() { TfLiteSignatureRunnerDelete(native); }
};

struct Interpreter {
  TfLiteInterpreter* native;
  shim::List<Runner*> runners;

  ~Interpreter();
};

// These serve both an interpreter and a runner. The first says whether the shape has changed.
bool Resize(Env*, TfLiteInterpreter*, Handle messages, int graph, int index, Object dims,
            bool strict);
void Allocate(Env*, TfLiteInterpreter*, Handle messages, int graph);
void Invoke(Env*, TfLiteInterpreter*, Handle messages, int graph, Exception);

}  // namespace java
