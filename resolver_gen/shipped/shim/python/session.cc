// What resolver.py needs beyond the C API. Only a Python build exports these.
#include "session.h"

#include "api/options.h"

using shim::Session;
using shim::Stage;

namespace {

constexpr int kOnLoan = -1;  // Nothing was done, since it could have moved a tensor that is lent.

// The sole use of a session. A delegate's or a kernel's callback is within its caller's turn.
class Turn {
 public:
  explicit Turn(Session* session) : is_nested(session->IsInTurn()), session_(session) {
    if (is_nested) return;
    session->queue.Join();
    session->forks_at_turn = forks_;
    __atomic_store_n(&session->thread_in_turn, pthread_self(), __ATOMIC_RELEASE);
  }

  ~Turn() {
    if (is_nested || forks_ != shim::forks)
      return;  // A callback has forked, and this is the child.
    __atomic_store_n(&session_->thread_in_turn, pthread_t{}, __ATOMIC_RELAXED);
    session_->queue.Leave();
  }

  const bool is_nested;

 private:
  Session* const session_;
  const unsigned forks_ = shim::forks;
};

// Makes a call into LiteRT. A success leaves the last message be: its thread may yet read it.
template <typename Work>
int Run(Session* self, Work work) {
  const Turn turn(self);
  if (turn.is_nested) return kOnLoan;  // The outer call is using the tensors.
  self->message_is_old = true;
  if (self->is_in_litert) return self->RefuseAfterFork();
  self->is_in_litert = true;
  const int status = work();
  self->is_in_litert = false;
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

// Python calls this in the child, which has one thread then.
void SlimAfterFork() {
  ++shim::forks;
  shim::fork_mutex = PTHREAD_MUTEX_INITIALIZER;
}

void SlimClose(Session* self) {
  if (self->is_in_litert) return;  // A fork left it in the middle of a call.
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
  const Turn turn(self);
  if (turn.is_nested) return kOnLoan;
  const TfLiteTensor* tensor = self->interpreter->Tensor(0, index);
  *loan = {self, tensor && tensor->allocation_type != kTfLiteMmapRo};
  __atomic_add_fetch(&self->loans, 1, __ATOMIC_RELAXED);
  __atomic_add_fetch(&self->pins, loan->pins, __ATOMIC_RELAXED);
  return 0;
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
    self->was_ever_allocated = false;  // If it fails, the default delegate is due again.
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
  if (litert_context_node(context, index, &node, &registration) != kTfLiteOk) return 0;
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
}
