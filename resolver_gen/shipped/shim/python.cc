// What resolver.py needs beyond the C API. Only a Python build exports these.
//
// Python can be interrupted between any two bytecodes, so it is trusted with no address that may go
// stale. Each call here takes its turn at the interpreter, finds the tensor afresh, and copies in
// or out. The one exception is a loan, for `tensor()`: while it lasts, no call may move a tensor.
#include <pthread.h>
#include <stdio.h>

#include "interpreter.h"
#include "options.h"

namespace {

constexpr int kOnLoan = -1;  // Nothing was done, since it could have moved a tensor that is lent.

// First come, first served, so that a thread that invokes in a loop cannot starve a reader.
class Queue {
 public:
  bool JoinIfEmpty() {
    unsigned ticket = __atomic_load_n(&served_, __ATOMIC_SEQ_CST);
    return __atomic_compare_exchange_n(&issued_, &ticket, ticket + 1, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
  }

  // Never with the GIL, which the thread in front may need for a callback.
  void Join() {
    const unsigned ticket = __atomic_fetch_add(&issued_, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&served_, __ATOMIC_SEQ_CST) == ticket) return;
    pthread_mutex_lock(&mutex_);
    while (__atomic_load_n(&served_, __ATOMIC_SEQ_CST) != ticket) {
      pthread_cond_wait(&advanced_, &mutex_);
    }
    pthread_mutex_unlock(&mutex_);
  }

  void Leave() {
    const unsigned next = __atomic_add_fetch(&served_, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&issued_, __ATOMIC_SEQ_CST) == next) return;
    pthread_mutex_lock(&mutex_);
    pthread_cond_broadcast(&advanced_);
    pthread_mutex_unlock(&mutex_);
  }

 private:
  unsigned issued_ = 0, served_ = 0;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t advanced_ = PTHREAD_COND_INITIALIZER;
};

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

// The sole use of a session. A delegate's or a kernel's callback is within its caller's turn.
class Turn {
 public:
  explicit Turn(Session* session)
      : is_nested(__atomic_load_n(&session->thread_in_turn, __ATOMIC_RELAXED) == pthread_self()),
        session_(session) {
    if (is_nested) return;
    session->queue.Join();
    __atomic_store_n(&session->thread_in_turn, pthread_self(), __ATOMIC_RELAXED);
  }

  ~Turn() {
    if (is_nested) return;
    __atomic_store_n(&session_->thread_in_turn, pthread_t{}, __ATOMIC_RELAXED);
    session_->queue.Leave();
  }

  const bool is_nested;

 private:
  Session* const session_;
};

// Makes a call into LiteRT. A success leaves the last message be: its thread may yet read it.
template <typename Work>
int Run(Session* self, Work work) {
  const Turn turn(self);
  if (turn.is_nested) return kOnLoan;  // The outer call is using the tensors.
  self->message_is_old = true;
  const int status = work();
  if (status > 0 && self->message_is_old) self->message[0] = '\0';
  return status;
}

struct Loan {
  Session* session = nullptr;  // Null until it starts.
  bool pins = false;
};

// Memory of Python's, to copy into. It goes on counting what does not fit.
struct Room {
  char* start;
  size_t size, needed = 0;

  template <typename T>
  T* Copy(const T* source, size_t bytes = sizeof(T)) {
    if (!source) return nullptr;
    const size_t at = needed;
    needed += bytes;
    return needed <= size ? static_cast<T*>(memcpy(start + at, source, bytes)) : nullptr;
  }

  template <typename Array>
  Array* CopyArray(const Array* array) {
    return array ? Copy(array, sizeof array->size + array->size * sizeof *array->data) : nullptr;
  }
};

bool HasShape(const TfLiteTensor& tensor, const int* dims, int rank) {
  return tensor.dims && tensor.dims->size == rank &&
         !memcmp(tensor.dims->data, dims, rank * sizeof(int));
}

// The rest serves CPython alone, through its stable ABI.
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
  Object* (*function)(Object* self, Object* const* arguments, ssize_t count);
  int flags;
  const char* doc;
};

constexpr int kFastCall = 0x80, kWithFormatAndShape = 0xC;

// In the order in which bindings.py names them.
struct Api {
  Object* (*PyCapsule_New)(void*, const char*, void (*)(Object*));
  void* (*PyCapsule_GetPointer)(Object*, const char*);
  void (*Py_IncRef)(Object*);
  void (*Py_DecRef)(Object*);
  Object* (*PyCFunction_NewEx)(Method*, Object* self, Object* module);
  int (*PyObject_GetBuffer)(Object*, Buffer*, int flags);
  void (*PyBuffer_Release)(Buffer*);
  ssize_t (*PyLong_AsSsize_t)(Object*);
  Object* (*PyLong_FromLong)(long);
  Object* (*PyErr_NoMemory)();
  void (*PyErr_Clear)();
  void* (*PyEval_SaveThread)();
  void (*PyEval_RestoreThread)(void*);
} api;

struct Owned {
  void* address;
  void (*release)(void*);
  Object* kept;
};

Owned* OwnedBy(Object* capsule) {
  return static_cast<Owned*>(api.PyCapsule_GetPointer(capsule, nullptr));
}

void Release(Object* capsule) {
  Owned* owned = OwnedBy(capsule);
  owned->release(owned->address);
  api.Py_DecRef(owned->kept);
  shim::Delete(owned);
}

// By TfLiteType, the format in which numpy exports an array of it.
constexpr char kFormats[][3] = {"",  "f", "i", "B",  "l", "", "?", "h", "Zf",
                                "b", "e", "d", "Zd", "L", "", "",  "I", "H"};

bool IsAlike(const TfLiteTensor& tensor, const Buffer& array) {
  const size_t type = tensor.type;
  if (type >= sizeof kFormats / sizeof *kFormats || strcmp(kFormats[type], array.format) ||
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
Method Builtin(const char* name) {
  const auto call = [](Object* capsule, Object* const* arguments, ssize_t) {
    return kFunction(kFirstArgument, capsule, arguments);
  };
  return {name, call, kFastCall, nullptr};
}

Method builtins[5];

}  // namespace cpython
}  // namespace

extern "C" {

// A real MutableOpResolver, since the application's registerers are compiled against that class.
litert::Resolver* SlimResolverCreate() {
  litert::Resolver* resolver = shim::New<litert::Resolver>();
  if (resolver) litert_resolver_construct(resolver);
  return resolver;
}

void SlimResolverDelete(litert::Resolver* resolver) {
  litert_resolver_destroy(resolver);
  shim::Delete(resolver);
}

Session* SlimCreate() { return shim::New<Session>(); }

// `switches` are the `experimental_*` arguments, in the order of InterpreterOptions' fields.
// `extended` says that the application has registerers or delegates, which may take any custom op.
void SlimOpen(Session* self, const char* path, const void* bytes, size_t size,
              litert::Resolver* resolver, int threads, int xnnpack, int extended,
              const bool* switches) {
  const shim::Reporter reporter(Session::AppendMessage, self);
  // As in stock, a file is mapped: that is quick, and processes share its pages.
  TfLiteModel* model =
      path ? shim::OpenModel(path, reporter, /*most_bytes_copied=*/0)
           : TfLiteModelCreateWithErrorReporter(bytes, size, Session::AppendMessage, self);
  TfLiteInterpreterOptions options;
  options.threads = threads;
  options.reporter = reporter;
  options.callbacks.builtin_registration = litert_resolver_find_builtin;
  options.callbacks.custom_registration = litert_resolver_find_custom;
  options.callbacks.registration_size = sizeof(TfLiteRegistration);
  options.callbacks.user_data = resolver;
  options.callbacks.have_the_builds_kernels = true;
  options.default_delegate = xnnpack;
  options.delegates_follow = extended;
  options.native.preserve_all_tensors = switches[0];
  options.native.disable_delegate_clustering = switches[1];
  options.native.compress_quantization_zero_points = switches[2];
  options.native.disable_delegate_node_fusion = switches[3];
  options.native.force_delegate_node_profiling = switches[4];
  self->interpreter = TfLiteInterpreterCreate(model, &options);
  TfLiteModelDelete(model);
}

void SlimClose(Session* self) {
  TfLiteInterpreterDelete(self->interpreter);
  shim::Delete(self);
}

void* SlimNativeHandle(Session* self) { return self->interpreter->native.pointer; }

int SlimGraphCount(Session* self) { return self->interpreter->contexts.size(); }

int SlimTensorCount(Session* self, int graph) {
  const Turn turn(self);
  return self->interpreter->contexts[graph]->tensors_size;
}

// Copies a tensor's struct to `start`, followed by those of its parts that LiteRT may replace, and
// its bytes to `data` if they fit. Gives the room that this needs, or 0 if there is no such tensor.
int SlimRead(Session* self, int graph, int index, char* start, int size, void* data,
             size_t data_size) {
  const Turn turn(self);
  const TfLiteTensor* tensor = self->interpreter->Tensor(graph, index);
  if (!tensor) return 0;
  Room room = {start, static_cast<size_t>(size)};
  TfLiteTensor* copy = room.Copy(tensor);
  if (tensor->quantization.type == kTfLiteAffineQuantization && tensor->quantization.params) {
    const auto* affine = static_cast<TfLiteAffineQuantization*>(tensor->quantization.params);
    TfLiteAffineQuantization* its_copy = room.Copy(affine);
    its_copy->scale = room.CopyArray(affine->scale);
    its_copy->zero_point = room.CopyArray(affine->zero_point);
    copy->quantization.params = its_copy;
  }
  copy->dims = room.CopyArray(tensor->dims);
  copy->dims_signature = room.CopyArray(tensor->dims_signature);
  if (data && tensor->data.raw && tensor->bytes <= data_size) {
    memcpy(data, tensor->data.raw, tensor->bytes);
  }
  return room.needed;
}

// Gives whether the bytes were the tensor's size. A string tensor takes any.
int SlimWrite(Session* self, int graph, int index, const void* data, size_t size) {
  const Turn turn(self);
  TfLiteTensor* tensor = self->interpreter->Tensor(graph, index);
  if (tensor->type == kTfLiteString) TfLiteTensorRealloc(size, tensor);
  if (tensor->bytes != size || (size && !tensor->data.raw)) return false;
  if (size) memmove(tensor->data.raw, data, size);
  return true;
}

// A loan starts only once Python has given it an owner, so that no interrupt can lose one.
Loan* SlimLoanCreate() { return shim::New<Loan>(); }

// `index` is a tensor of the main subgraph, or -1 for a loan that needs nothing to stay in place.
int SlimLoanStart(Session* self, Loan* loan, int index) {
  return Run(self, [&] {
    const TfLiteTensor* tensor = self->interpreter->Tensor(0, index);
    *loan = {self, tensor && tensor->allocation_type != kTfLiteMmapRo};
    __atomic_add_fetch(&self->loans, 1, __ATOMIC_RELAXED);
    __atomic_add_fetch(&self->pins, loan->pins, __ATOMIC_RELAXED);
    return 0;
  });
}

// It takes no turn, since the collector may call it at any time, and holds the GIL.
void SlimLoanDelete(Loan* loan) {
  if (loan->session) {
    __atomic_sub_fetch(&loan->session->pins, loan->pins, __ATOMIC_RELEASE);
    __atomic_sub_fetch(&loan->session->loans, 1, __ATOMIC_RELAXED);
  }
  shim::Delete(loan);
}

int SlimInvoke(Session* self, int graph) {
  return Run(self, [&]() -> int {
    if (self->IsPinned() && self->CouldMove(graph)) return kOnLoan;
    const TfLiteStatus status = self->interpreter->Invoke(graph);
    if (!graph && status == kTfLiteOk && self->stage == Stage::kAllocated) {
      self->stage = Stage::kInvoked;
    }
    return status;
  });
}

int SlimAllocate(Session* self, int graph) {
  return Run(self, [&]() -> int {
    if (self->IsPinned() && self->CouldMove(graph)) return kOnLoan;
    const TfLiteStatus status = self->interpreter->Allocate(graph);
    self->was_ever_allocated = true;
    if (!graph && (status != kTfLiteOk || self->stage == Stage::kUnplanned)) {
      self->stage = status == kTfLiteOk ? Stage::kAllocated : Stage::kUnplanned;
    }
    return status;
  });
}

int SlimResize(Session* self, int graph, int index, const int* dims, int rank, int strict) {
  return Run(self, [&]() -> int {
    const TfLiteTensor* tensor = self->interpreter->Tensor(graph, index);
    if (!graph && tensor && !(tensor->data.raw && HasShape(*tensor, dims, rank))) {
      if (self->IsPinned()) return kOnLoan;
      self->stage = Stage::kUnplanned;
    }
    return self->interpreter->Resize(graph, index, dims, rank, strict);
  });
}

int SlimResetVariables(Session* self) {
  return Run(self, [&] { return TfLiteInterpreterResetVariableTensors(self->interpreter); });
}

int SlimDelegate(Session* self, TfLiteDelegate* delegate) {
  return Run(self, [&]() -> int {
    if (self->IsPinned()) return kOnLoan;
    self->stage = Stage::kUnplanned;
    return TfLiteInterpreterModifyGraphWithDelegate(self->interpreter, delegate);
  });
}

// Copies a node to `start`: its op's name, then its inputs and outputs, each by address. Gives the
// room that this needs, or 0 past the last node.
int SlimNode(Session* self, int index, char* start, int size) {
  const Turn turn(self);
  TfLiteContext* context = self->interpreter->contexts[0];
  TfLiteNode* node;
  TfLiteRegistration* registration;
  litert_context_acquire(context, 0, &context);  // Only delegates are let to see the nodes.
  const TfLiteStatus status = context->GetNodeAndRegistration(context, index, &node, &registration);
  litert_context_release(context, 0);
  if (status != kTfLiteOk) return 0;
  const char* name = registration->custom_name ? registration->custom_name : "UnknownCustomOp";
  if (registration->builtin_code != kTfLiteBuiltinCustom) {
    name = litert_op_names[registration->builtin_code];
  }
  const void* parts[3] = {name};
  Room room = {start, static_cast<size_t>(size), sizeof parts};
  parts[1] = room.CopyArray(node->inputs);
  parts[2] = room.CopyArray(node->outputs);
  memcpy(start, parts, sizeof parts);
  return room.needed;
}

// Gives a signature's key and subgraph, or null past the last one.
const char* SlimSignature(Session* self, int index, int* graph) {
  const char* key = TfLiteInterpreterGetSignatureKey(self->interpreter, index);
  if (key) {
    const shim::FlatTable signature = self->interpreter->model->signatures().Table(index);
    *graph = signature.Number<int>(shim::kSignatureDefSubgraphIndex);
  }
  return key;
}

// Gives the name and the tensor of one of its inputs or outputs, or null past the last one.
const char* SlimSignatureEnd(Session* self, int signature, int is_output, uint32_t index,
                             int* tensor) {
  const shim::FlatVector ends = self->interpreter->model->signatures().Table(signature).Vector(
      is_output ? shim::kSignatureDefOutputs : shim::kSignatureDefInputs);
  if (index >= ends.size()) return nullptr;
  *tensor = ends.Table(index).Number<int>(shim::kTensorMapTensorIndex);
  return ends.Table(index).Text(shim::kTensorMapName);
}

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
