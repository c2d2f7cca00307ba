// Owners and builtin functions for CPython, through its stable ABI.
#include "session.h"

using shim::Session;

namespace {
namespace cpython {

struct Object;

struct Buffer {
  void* data;
  Object* owner;
  ssize_t bytes, item_size;
  int is_read_only, rank;
  const char* format;
  const ssize_t* shape;
  void* unused[3];
};

struct Method {
  const char* name;
  Object*(SYSTEM_ABI* function)(Object* self, Object* const* arguments, ssize_t count);
  int flags;
  const char* doc;
};

constexpr int kFastCall = 0x80, kWithFormatAndShape = 0xC;

// In the order in which bindings.py names them.
struct Api {
  Object*(SYSTEM_ABI* PyCapsule_New)(void*, const char*, void(SYSTEM_ABI*)(Object*));
  void*(SYSTEM_ABI* PyCapsule_GetPointer)(Object*, const char*);
  void(SYSTEM_ABI* Py_IncRef)(Object*);
  void(SYSTEM_ABI* Py_DecRef)(Object*);
  Object*(SYSTEM_ABI* PyCFunction_NewEx)(Method*, Object* self, Object* module);
  int(SYSTEM_ABI* PyObject_GetBuffer)(Object*, Buffer*, int flags);
  void(SYSTEM_ABI* PyBuffer_Release)(Buffer*);
  ssize_t(SYSTEM_ABI* PyLong_AsSsize_t)(Object*);
  Object*(SYSTEM_ABI* PyLong_FromLong)(long);
  Object*(SYSTEM_ABI* PyErr_NoMemory)();
  void(SYSTEM_ABI* PyErr_Clear)();
  void*(SYSTEM_ABI* PyEval_SaveThread)();
  void(SYSTEM_ABI* PyEval_RestoreThread)(void*);
} api;

struct Owned {
  void* address;
  void (*release)(void*);
  Object* kept;
};

Owned* OwnedBy(Object* capsule) {
  return static_cast<Owned*>(api.PyCapsule_GetPointer(capsule, nullptr));
}

SYSTEM_ABI void Release(Object* capsule) {
  Owned* owned = OwnedBy(capsule);
  shim::CallClient(owned->release, owned->address);
  api.Py_DecRef(owned->kept);
  shim::Delete(owned);
}

// By TfLiteType, the format in which numpy exports an array of it.
#ifdef SHIM_ON_WINDOWS  // A long has 32 bits there, and numpy 1 takes it for its int32.
constexpr char kFormats[][3] = {"",  "f", "i", "B",  "q", "", "?", "h", "Zf",
                                "b", "e", "d", "Zd", "Q", "", "",  "I", "H"};
const char* FormatOf(const Buffer& array) {
  return !strcmp(array.format, "l") ? "i" : !strcmp(array.format, "L") ? "I" : array.format;
}
#else
constexpr char kFormats[][3] = {"",  "f", "i", "B",  "l", "", "?", "h", "Zf",
                                "b", "e", "d", "Zd", "L", "", "",  "I", "H"};
const char* FormatOf(const Buffer& array) { return array.format; }
#endif

bool IsAlike(const TfLiteTensor& tensor, const Buffer& array) {
  const size_t type = tensor.type;
  if (type >= sizeof kFormats / sizeof *kFormats || strcmp(kFormats[type], FormatOf(array)) ||
      !tensor.data.raw || !tensor.dims || tensor.dims->size != array.rank ||
      tensor.bytes != static_cast<size_t>(array.bytes)) {
    return false;
  }
  for (int axis = 0; axis < array.rank; ++axis) {
    if (tensor.dims->data[axis] != array.shape[axis]) return false;
  }
  return true;
}

Session* SessionOf(Object* capsule) { return static_cast<Session*>(OwnedBy(capsule)->address); }

enum Transfer { kNothing, kIntoTensor, kIntoArray };

// Takes a subgraph, a tensor and an array, and gives whether the last two are alike. It never waits
// or raises: whatever is unusual is left to SlimRead and SlimWrite.
Object* IfAlike(Transfer transfer, Object* capsule, Object* const* arguments) {
  Session* self = SessionOf(capsule);
  const size_t graph = api.PyLong_AsSsize_t(arguments[0]);
  const size_t index = api.PyLong_AsSsize_t(arguments[1]);
  Buffer array;
  if (graph >= self->interpreter->contexts.size() || index > INT32_MAX ||
      api.PyObject_GetBuffer(arguments[2], &array, kWithFormatAndShape)) {
    api.PyErr_Clear();
    return api.PyLong_FromLong(false);
  }
  bool alike = false;
  if (self->queue.JoinIfEmpty()) {
    const TfLiteTensor* tensor = self->interpreter->Tensor(graph, index);
    alike = tensor && IsAlike(*tensor, array) &&
            (transfer == kIntoArray || tensor->allocation_type != kTfLiteMmapRo);
    if (alike && transfer == kIntoTensor) memmove(tensor->data.raw, array.data, array.bytes);
    if (alike && transfer == kIntoArray) memcpy(array.data, tensor->data.raw, array.bytes);
    self->queue.Leave();
  }
  api.PyBuffer_Release(&array);
  return api.PyLong_FromLong(alike);
}

// Takes a subgraph that exists, and gives a status.
Object* WithoutGil(int (*function)(Session*, int), Object* capsule, Object* const* arguments) {
  Session* self = SessionOf(capsule);
  const int graph = api.PyLong_AsSsize_t(arguments[0]);
  void* thread = api.PyEval_SaveThread();
  const int status = function(self, graph);
  api.PyEval_RestoreThread(thread);
  return api.PyLong_FromLong(status);
}

template <auto kFunction, auto kFirstArgument>
SYSTEM_ABI Object* Call(Object* capsule, Object* const* arguments, ssize_t) {
  return kFunction(kFirstArgument, capsule, arguments);
}

template <auto kFunction, auto kFirstArgument>
Method Builtin(const char* name) {
  return {name, Call<kFunction, kFirstArgument>, kFastCall, nullptr};
}

Method builtins[5];

}  // namespace cpython
}  // namespace

extern "C" {

void SlimUseCpython(const cpython::Api* given) {
  using namespace cpython;
  api = *given;
  builtins[0] = Builtin<IfAlike, kNothing>("is_alike");
  builtins[1] = Builtin<IfAlike, kIntoTensor>("copy_in");
  builtins[2] = Builtin<IfAlike, kIntoArray>("copy_out");
  builtins[3] = Builtin<WithoutGil, SlimAllocate>("allocate");
  builtins[4] = Builtin<WithoutGil, SlimInvoke>("invoke");
}

// Gives a capsule whose end releases the address, and only then lets go of `kept`.
cpython::Object* SlimOwner(void* address, void (*release)(void*), cpython::Object* kept) {
  cpython::Owned* owned = shim::New<cpython::Owned>();
  if (!owned) return cpython::api.PyErr_NoMemory();
  *owned = {address, release, kept};
  cpython::api.Py_IncRef(kept);
  return cpython::api.PyCapsule_New(owned, nullptr, cpython::Release);
}

// Gives one of those, bound to a session's capsule. As many calls through ctypes would cost more
// than a tiny model's inference.
cpython::Object* SlimBuiltin(cpython::Object* capsule, int which) {
  return cpython::api.PyCFunction_NewEx(&cpython::builtins[which], capsule, nullptr);
}
}
