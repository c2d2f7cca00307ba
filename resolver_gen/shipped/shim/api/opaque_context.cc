// The functions of an opaque context that an operator calls, and the builder of its tensors.
#include <stdio.h>

#include "interpreter.h"
#include "opaque.h"

using shim::Plain;
using Builder = TfLiteOpaqueTensorBuilder;

struct TfLiteOpaqueTensorBuilder {
  TfLiteType type;
  void* data;
  TfLiteAllocationType allocation_type;
  TfLiteQuantizationParams params;
  TfLiteQuantization quantization;
};

namespace {

void SayNothing(TfLiteContext*, const char*, ...) {}

TfLiteStatus GiveEnds(const TfLiteOpaqueContext* context, shim::Field side, const int** indices,
                      int* count) {
  if (!context) return kTfLiteError;
  const auto [interpreter, graph] = shim::OwnerOf(Plain(context));
  // A flatbuffer's vector is laid out as such an array is, and an outline has every vector.
  const int* items = interpreter->indices(side, graph).data();
  return shim::Give(reinterpret_cast<const TfLiteIntArray*>(items - 1), indices, count);
}

const TfLiteIntArray* Variables(TfLiteContext* context) {
  const auto [interpreter, graph] = shim::OwnerOf(context);
  TfLiteIntArray*& list = interpreter->graphs[graph].variables;
  if (list) return list;
  static const TfLiteIntArray kNone = {};  // As upstream, while the graph is being built.
  if (!interpreter->contexts.size()) return &kNone;
  const int tensors = interpreter->outline(graph).Number<int>(shim::kOutlineTensorCount);
  list = static_cast<TfLiteIntArray*>(interpreter->Keep(TfLiteIntArrayGetSizeInBytes(tensors)));
  for (int index = 0; list && index < tensors; ++index) {
    if (context->tensors[index].is_variable) list->data[list->size++] = index;
  }
  return list;
}

}  // namespace

TfLiteOpaqueTensor* TfLiteOpaqueContextGetOpaqueTensor(const TfLiteOpaqueContext* context,
                                                       int index) {
  if (!context || static_cast<size_t>(index) >= Plain(context)->tensors_size) return nullptr;
  return reinterpret_cast<TfLiteOpaqueTensor*>(&Plain(context)->tensors[index]);
}

TfLiteStatus TfLiteOpaqueContextResizeTensor(TfLiteOpaqueContext* context,
                                             TfLiteOpaqueTensor* tensor, TfLiteIntArray* shape) {
  if (context && tensor && shape) {
    return Plain(context)->ResizeTensor(Plain(context), Plain(tensor), shape);
  }
  TfLiteIntArrayFree(shape);
  return kTfLiteError;
}

void TfLiteOpaqueContextReportErrorVa(TfLiteOpaqueContext* context, const char* format,
                                      va_list arguments) {
  if (!context || !format) return;
  char message[1024];
  vsnprintf(message, sizeof message, format, arguments);
  Plain(context)->ReportError(Plain(context), "%s", message);
}

void TfLiteOpaqueContextReportError(TfLiteOpaqueContext* context, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  TfLiteOpaqueContextReportErrorVa(context, format, arguments);
  va_end(arguments);
}

TfLiteStatus TfLiteOpaqueContextGetInputs(const TfLiteOpaqueContext* context, const int** indices,
                                          int* count) {
  return GiveEnds(context, shim::kSubGraphInputs, indices, count);
}

TfLiteStatus TfLiteOpaqueContextGetOutputs(const TfLiteOpaqueContext* context, const int** indices,
                                           int* count) {
  return GiveEnds(context, shim::kSubGraphOutputs, indices, count);
}

TfLiteStatus TfLiteOpaqueContextGetVariables(const TfLiteOpaqueContext* context,
                                             const int** indices, int* count) {
  return shim::Give(context ? Variables(Plain(context)) : nullptr, indices, count);
}

// LiteRT's library has no function that counts the nodes, so this searches for the last one.
size_t TfLiteOpaqueContextGetNumNodes(const TfLiteOpaqueContext* opaque) {
  if (!opaque) return 0;
  const shim::KeptRegister kept;
  TfLiteContext* context = Plain(opaque);
  const auto report = context->ReportError;
  context->ReportError = SayNothing;
  int count = 0;
  for (int step = 1 << 30; step; step >>= 1) {
    TfLiteNode* node;
    TfLiteRegistration* op;
    if (litert_context_node(context, count + step - 1, &node, &op) == kTfLiteOk) count += step;
  }
  context->ReportError = report;
  return count;
}

size_t TfLiteOpaqueContextGetNumTensors(const TfLiteOpaqueContext* context) {
  return context ? Plain(context)->tensors_size : 0;
}

const char* TfLiteOpaqueContextGetName(const TfLiteOpaqueContext* context) {
  return context ? litert_subgraph_name(shim::SubgraphOf(Plain(context)))->text() : nullptr;
}

TfLiteStatus TfLiteOpaqueContextGetExternalContext(TfLiteOpaqueContext* context, void** external,
                                                   TfLiteExternalContextType type) {
  if (!context || !external) return kTfLiteError;
  *external = Plain(context)->GetExternalContext(Plain(context), type);
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueContextGetMetadata(TfLiteOpaqueContext* context, const char* name,
                                            const char** data, size_t* bytes) {
  if (!context || !name || !data || !bytes) return kTfLiteError;
  return Plain(context)->GetModelMetadata(Plain(context), name, data, bytes);
}

TfLiteStatus TfLiteOpaqueContextGetSizeOfType(TfLiteOpaqueContext* context, TfLiteType type,
                                              size_t* bytes) {
  const shim::KeptRegister kept;
  return bytes ? litert_size_of_type(Plain(context), type, bytes) : kTfLiteError;
}

TfLiteStatus TfLiteOpaqueContextGetNodeInitDataMmapInfo(const TfLiteOpaqueContext*,
                                                        const TfLiteOpaqueNode*, int*, int64_t*,
                                                        int64_t*) {
  return kTfLiteError;
}

Builder* TfLiteOpaqueTensorBuilderCreate() { return shim::New<Builder>(); }

void TfLiteOpaqueTensorBuilderDelete(Builder* builder) { shim::Delete(builder); }

#define DEFINE_SETTER(Name, Type, field)                                      \
  Builder* TfLiteOpaqueTensorBuilderSet##Name(Builder* builder, Type value) { \
    if (builder) builder->field = value;                                      \
    return builder;                                                           \
  }
DEFINE_SETTER(Type, TfLiteType, type)
DEFINE_SETTER(Data, void*, data)
DEFINE_SETTER(AllocationType, TfLiteAllocationType, allocation_type)
DEFINE_SETTER(QuantizationParams, TfLiteQuantizationParams, params)
DEFINE_SETTER(Quantization, TfLiteQuantization, quantization)

TfLiteStatus TfLiteOpaqueContextAddTensor(TfLiteOpaqueContext* opaque, Builder* builder,
                                          int* new_index) {
  if (!opaque || !builder) return kTfLiteError;
  TfLiteContext* context = Plain(opaque);
  const TfLiteAllocationType type = builder->allocation_type;
  if (builder->data ? type != kTfLiteDynamic
                    : type != kTfLiteArenaRw && type != kTfLiteArenaRwPersistent) {
    context->ReportError(context,
                         "A new tensor must be dynamic with data, or in an arena with none.");
    return kTfLiteError;
  }
  int index;
  TF_LITE_ENSURE_STATUS(context->AddTensors(context, 1, &index));
  TfLiteTensor& tensor = context->tensors[index];
  tensor.type = builder->type;
  tensor.data.data = builder->data;
  tensor.allocation_type = type;
  tensor.params = builder->params;
  tensor.quantization = builder->quantization;
  if (new_index) *new_index = index;
  return kTfLiteOk;
}
