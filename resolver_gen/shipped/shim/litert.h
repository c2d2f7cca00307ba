// What the shim calls in LiteRT, and all that it assumes about LiteRT's C++ objects.
//
// shim/litert.toml binds each function here to its mangled symbol, and says how the layouts
// are confirmed before a release is linked. A method takes its object first.
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "tensorflow/lite/c/common.h"

namespace litert {

struct Subgraph;  // A TfLiteContext's `impl_`.

// The first field of tflite::Interpreter.
struct Interpreter {
  TfLiteContext* primary_context;
};

// A std::unique_ptr. Having a destructor, it is returned through memory, as that is.
template <typename T>
struct Unique {
  T* pointer = nullptr;
  ~Unique() {}
};

// A std::vector that owns nothing.
struct Vector {
  const void* begin = nullptr;
  const void* end = nullptr;
  const void* capacity_end = nullptr;
  ~Vector() {}
};

// A std::string. libc++ keeps a short text in the place of the pointer, and flags a long one.
struct String {
  const char* pointer;
#ifdef __APPLE__
  size_t size;
  ptrdiff_t negative_if_long;

  const char* text() const {
    return negative_if_long < 0 ? pointer : reinterpret_cast<const char*>(this);
  }
#else
  const char* text() const { return pointer; }
#endif
};

struct alignas(16) Builder {
  char room[2048];
};

struct alignas(16) Resolver {  // A tflite::MutableOpResolver.
  char room[1024];
};

// tflite::InterpreterOptions. All of its defaults are zero, and older releases have fewer fields.
struct alignas(8) InterpreterOptions {
  bool preserve_all_tensors;
  char unused[7];
  bool disable_delegate_clustering;
  char also_unused[3];
  bool compress_quantization_zero_points;
  bool disable_delegate_node_fusion;
  bool force_delegate_node_profiling;
  char room[49];
};

struct XnnpackOptions {
  int32_t num_threads;
  uint32_t runtime_flags;
  uint32_t flags;
  void* room[30];
};

// The virtual functions of tflite::ErrorReporter, in their order.
class ErrorReporter {
 public:
  virtual void UnusedDestructor() {}
  virtual void UnusedDeletingDestructor() {}
  virtual int Report(const char* format, va_list arguments) = 0;
};

// The same of tflite::OpResolver, which here names no default delegate.
class OpResolver {
 public:
  virtual const TfLiteRegistration* FindBuiltin(int code, int version) = 0;
  virtual const TfLiteRegistration* FindCustom(const char* name, int version) = 0;
  virtual Vector GetDelegates(int) { return {}; }
  virtual Vector GetDelegateCreators() { return {}; }
  virtual Vector GetOpaqueDelegateCreators() { return {}; }
  virtual void UnusedDestructor() {}
  virtual void UnusedDeletingDestructor() {}
  virtual bool MayContainUserDefinedOps() { return true; }

 private:
  [[maybe_unused]] void* empty_shared_pointer_[2] = {};
};

struct Model;
using OwnedModel = Unique<Model>;
using OwnedInterpreter = Unique<Interpreter>;

// A std::unique_ptr that holds its deleter.
struct OwnedDelegate {
  void* words[2] = {};
  ~OwnedDelegate() {}
};

}  // namespace litert

// These are null where the release or the build lacks them.
#define OPTIONAL __attribute__((weak))

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wreturn-type-c-linkage"
extern "C" {

litert::OwnedModel litert_model_verify(const void* bytes, size_t size, void* extra_verifier,
                                       litert::ErrorReporter*);
litert::OwnedModel litert_model_open(const void* bytes, size_t size, litert::ErrorReporter*);
void litert_model_delete(litert::OwnedModel*);

void litert_builder_construct(litert::Builder*, litert::Model*, litert::OpResolver*,
                              const litert::InterpreterOptions*);
TfLiteStatus litert_builder_set_threads(litert::Builder*, int);
TfLiteStatus litert_builder_build(litert::Builder*, litert::OwnedInterpreter*);
void litert_builder_destroy(litert::Builder*);

void litert_resolver_construct(litert::Resolver*);
const void* litert_resolver_find_builtin(void* resolver, int code, int version);
const void* litert_resolver_find_custom(void* resolver, const char* name, int version);
void litert_resolver_destroy(litert::Resolver*);
extern const char* const litert_op_names[];

TfLiteStatus litert_interpreter_delegate(litert::Interpreter*, TfLiteDelegate*);
void litert_interpreter_delete(litert::OwnedInterpreter*);

TfLiteStatus litert_context_acquire(TfLiteContext* primary, int subgraph, TfLiteContext**);
TfLiteStatus litert_context_release(TfLiteContext* primary, int subgraph);
// Unlike the context's own function, this also answers outside a delegate's `Prepare`.
TfLiteStatus litert_context_node(TfLiteContext*, int index, TfLiteNode**, TfLiteRegistration**);

TfLiteStatus litert_subgraph_allocate(litert::Subgraph*);
TfLiteStatus litert_subgraph_invoke(litert::Subgraph*);
TfLiteStatus litert_subgraph_resize(litert::Subgraph*, int tensor, const litert::Vector* dims);
TfLiteStatus litert_subgraph_resize_strictly(litert::Subgraph*, int, const litert::Vector* dims);
TfLiteStatus litert_subgraph_make_readable(litert::Subgraph*, int tensor);
TfLiteStatus litert_subgraph_reset_variables(litert::Subgraph*);
TfLiteStatus litert_subgraph_remove_delegates(litert::Subgraph*);
TfLiteStatus litert_subgraph_undo_delegates(litert::Subgraph*);
TfLiteStatus litert_subgraph_delegate(litert::Subgraph*, TfLiteDelegate*);
const litert::String* litert_subgraph_name(litert::Subgraph*);
void litert_subgraph_report(litert::Subgraph*, const char* format, ...);
bool litert_subgraph_is_fully_delegated(litert::Subgraph*);
OPTIONAL void litert_subgraph_set_cancellation(litert::Subgraph*, void* data, bool (*)(void*));
OPTIONAL TfLiteStatus litert_subgraph_set_allocation(litert::Subgraph*, int tensor,
                                                     const TfLiteCustomAllocation*, int64_t flags);

TfLiteStatus litert_delegate_free_handle(TfLiteContext*, TfLiteDelegate*, TfLiteBufferHandle*);

TfLiteStatus litert_size_of_type(TfLiteContext*, TfLiteType, size_t* bytes);
void litert_quantization_free(TfLiteQuantization*);
void litert_sparsity_free(TfLiteSparsity*);
TfLiteTensor litert_tensor_clone(TfLiteTensor);
TfLiteStatus litert_tensor_copy(const TfLiteTensor* from, TfLiteTensor* to);
void litert_tensor_free(TfLiteTensor*);
decltype(TfLiteTensorReset) litert_tensor_reset;
TfLiteStatus litert_tensor_resize(size_t bytes, TfLiteTensor*, bool keep_data);

OPTIONAL litert::XnnpackOptions litert_xnnpack_defaults();
OPTIONAL TfLiteDelegate* litert_xnnpack_create(const litert::XnnpackOptions*, TfLiteContext*);
OPTIONAL void litert_xnnpack_delete(TfLiteDelegate*);
}
#pragma GCC visibility pop
