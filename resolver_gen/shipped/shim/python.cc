// What resolver.py needs beyond the C API. Only a Python build exports these.
//
// Each call through ctypes costs about as much as a tiny model's inference. So Python keeps views
// of the tensors that it uses, and each function that could move one says whether it did.
#include <stdio.h>

#include "interpreter.h"
#include "options.h"

namespace {

constexpr int kMoved = -1;  // A success, after which no view may be used again.

struct Watched {
  static constexpr int kMostAxes = 8;

  int graph, index;
  void* data;
  TfLiteType type;
  int rank;
  int dims[kMostAxes];

  bool Holds(const TfLiteTensor& tensor) const {
    return tensor.data.raw == data && tensor.type == type && tensor.dims &&
           tensor.dims->size == rank && !memcmp(tensor.dims->data, dims, rank * sizeof(int));
  }
};

struct Session {
  TfLiteInterpreter* interpreter = nullptr;  // Python reads this and `message` in place.
  char message[4096] = {};
  shim::List<Watched> watched;

  static void Hear(void* session, const char* format, va_list arguments) {
    char* message = static_cast<Session*>(session)->message;
    size_t length = strlen(message);
    if (length && length < sizeof Session::message - 1 && message[length - 1] != '\n') {
      message[length++] = ' ';
    }
    vsnprintf(message + length, sizeof Session::message - length, format, arguments);
  }

  template <typename Work>
  int Run(Work work) {
    message[0] = '\0';
    const int status = work();
    bool moved = status != kTfLiteOk;
    for (const Watched& one : watched) {
      moved = moved || !one.Holds(*interpreter->Tensor(one.graph, one.index));
    }
    if (moved) watched.Clear();
    return status == kTfLiteOk && moved ? kMoved : status;
  }
};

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

// `switches` are the `experimental_*` arguments, in the order of InterpreterOptions' fields.
// `extended` says that the application has registerers or delegates, which may take any custom op.
Session* SlimOpen(const char* path, const void* bytes, size_t size, litert::Resolver* resolver,
                  int threads, int xnnpack, int extended, const bool* switches) {
  Session* self = shim::New<Session>();
  if (!self) return nullptr;
  const shim::Reporter reporter(Session::Hear, self);
  // As in stock, a file is mapped: that is quick, and processes share its pages.
  TfLiteModel* model = path ? shim::OpenModel(path, reporter, /*most_bytes_copied=*/0)
                            : TfLiteModelCreateWithErrorReporter(bytes, size, Session::Hear, self);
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
  return self;
}

void SlimClose(Session* self) {
  TfLiteInterpreterDelete(self->interpreter);
  shim::Delete(self);
}

void* SlimNativeHandle(Session* self) { return self->interpreter->native.pointer; }

TfLiteContext* SlimContext(Session* self, int graph) {
  const auto& contexts = self->interpreter->contexts;
  return static_cast<size_t>(graph) < contexts.size() ? contexts[graph] : nullptr;
}

// Gives whether the tensor is now watched, so that a view of it may be kept.
int SlimWatch(Session* self, int graph, int index) {
  const TfLiteTensor& tensor = *self->interpreter->Tensor(graph, index);
  Watched one = {graph, index, tensor.data.raw, tensor.type, tensor.dims->size, {}};
  if (one.rank > Watched::kMostAxes) return false;
  memcpy(one.dims, tensor.dims->data, one.rank * sizeof(int));
  return self->watched.Add(one);
}

int SlimInvoke(Session* self) {
  return self->Run([&] { return self->interpreter->Invoke(0); });
}

int SlimInvokeGraph(Session* self, int graph) {
  return self->Run([&] { return self->interpreter->Invoke(graph); });
}

int SlimAllocate(Session* self, int graph) {
  return self->Run([&] { return self->interpreter->Allocate(graph); });
}

int SlimResize(Session* self, int graph, int index, const int* dims, int rank, int strict) {
  return self->Run([&] { return self->interpreter->Resize(graph, index, dims, rank, strict); });
}

int SlimResetVariables(Session* self) {
  return self->Run([&] { return TfLiteInterpreterResetVariableTensors(self->interpreter); });
}

int SlimDelegate(Session* self, TfLiteDelegate* delegate) {
  return self->Run(
      [&] { return TfLiteInterpreterModifyGraphWithDelegate(self->interpreter, delegate); });
}

// Gives the op's name and the node's inputs and outputs, or null past the last node.
const char* SlimNode(Session* self, int index, const TfLiteIntArray** ends) {
  TfLiteContext* context = self->interpreter->contexts[0];
  TfLiteNode* node;
  TfLiteRegistration* registration;
  litert_context_acquire(context, 0, &context);  // Only delegates are let to see the nodes.
  const TfLiteStatus status = context->GetNodeAndRegistration(context, index, &node, &registration);
  litert_context_release(context, 0);
  if (status != kTfLiteOk) return nullptr;
  ends[0] = node->inputs;
  ends[1] = node->outputs;
  if (registration->builtin_code != kTfLiteBuiltinCustom) {
    return litert_op_names[registration->builtin_code];
  }
  return registration->custom_name ? registration->custom_name : "UnknownCustomOp";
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
