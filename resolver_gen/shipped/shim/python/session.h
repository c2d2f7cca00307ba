// One interpreter of resolver.py's, and the rule that keeps its views valid.
//
// Python can be interrupted between any two bytecodes, so it is trusted with no address that may go
// stale. Each call here takes its turn at the interpreter, finds the tensor afresh, and copies in
// or out. The one exception is a loan, for `tensor()`: while it lasts, no call may move a tensor.
#pragma once

#include <stdio.h>

#include "api/interpreter.h"
#include "queue.h"

namespace shim {

// How far the main subgraph has come since its shapes last changed.
enum class Stage { kUnplanned, kAllocated, kInvoked };

struct Session {
  // Python reads these three in place.
  TfLiteInterpreter* interpreter = nullptr;
  int loans = 0;
  char message[4096] = {};

  bool message_is_old = false;
  int pins = 0;  // The loans of memory that could move.
  Stage stage = Stage::kUnplanned;
  bool was_ever_allocated = false;
  Queue queue;
  pthread_t thread_in_turn = {};
  unsigned forks_at_turn = 0;
  bool is_in_litert = false;  // Only the child of a fork can find this set at the start of a turn.

  // A child's new thread may have the ID of one that its parent had.
  bool IsInTurn() const {
    return __atomic_load_n(&thread_in_turn, __ATOMIC_ACQUIRE) == pthread_self() &&
           forks_at_turn == forks;
  }

  TfLiteStatus RefuseAfterFork() const {
    return interpreter->guard.reporter.Fail(
        "Another thread was using this interpreter when the process forked. Make a new one.");
  }

  static void AppendMessage(void* session, const char* format, va_list arguments) {
    Session& self = *static_cast<Session*>(session);
    size_t length = self.message_is_old ? 0 : strlen(self.message);
    self.message_is_old = false;
    if (length && length < sizeof self.message - 1 && self.message[length - 1] != '\n') {
      self.message[length++] = ' ';
    }
    vsnprintf(self.message + length, sizeof self.message - length, format, arguments);
  }

  bool IsPinned() const { return __atomic_load_n(&pins, __ATOMIC_ACQUIRE); }

  // Whether allocating or invoking a subgraph could move a tensor of the main one.
  bool CouldMove(int graph) const {
    if (graph) return !was_ever_allocated;  // The default delegate then comes to every subgraph.
    if (stage == Stage::kUnplanned) return true;
    // What follows a dynamic tensor is planned while invoking. A resource never changes its shape,
    // so that happens only once.
    for (int index = 0; const TfLiteTensor* tensor = interpreter->Tensor(0, index); ++index) {
      const bool is_settled = tensor->type == kTfLiteResource && stage == Stage::kInvoked;
      if (tensor->allocation_type == kTfLiteDynamic && !is_settled) return true;
    }
    return false;
  }
};

}  // namespace shim

extern "C" int SlimAllocate(shim::Session*, int graph);
extern "C" int SlimInvoke(shim::Session*, int graph);
