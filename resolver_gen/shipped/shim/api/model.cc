#include "model.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guard.h"
#include "memory.h"

namespace shim {
namespace {

// A copy cannot change after it is checked. A larger file is mapped, so that the kernel can drop
// its pages again.
constexpr size_t kMostBytesCopied = 64'000'000;

bool AreTensors(FlatVector indices, uint32_t tensor_count) {
  for (uint32_t i = 0; i < indices.size(); ++i) {
    const int index = indices.Integer(i);
    if (index != kTfLiteOptionalTensor && static_cast<uint32_t>(index) >= tensor_count)
      return false;
  }
  return true;
}

bool HasGoodIndices(FlatTable graph, uint32_t code_count) {
  const uint32_t tensor_count = graph.Vector(kSubGraphTensors).size();
  const FlatVector nodes = graph.Vector(kSubGraphOperators);
  for (uint32_t i = 0; i < nodes.size(); ++i) {
    const FlatTable node = nodes.Table(i);
    if (node.Number<uint32_t>(kOperatorOpcodeIndex) >= code_count ||
        !AreTensors(node.Vector(kOperatorInputs), tensor_count) ||
        !AreTensors(node.Vector(kOperatorOutputs), tensor_count) ||
        !AreTensors(node.Vector(kOperatorIntermediates), tensor_count)) {
      return false;
    }
  }
  return AreTensors(graph.Vector(kSubGraphInputs), tensor_count) &&
         AreTensors(graph.Vector(kSubGraphOutputs), tensor_count);
}

// The verifier vouches for the offsets, but not for what one list says of another.
bool HasGoodIndices(const TfLiteModel& model) {
  const FlatVector graphs = model.subgraphs(),
                   signatures = model.root().Vector(kModelSignatureDefs);
  const uint32_t code_count = model.root().Vector(kModelOperatorCodes).size();
  for (uint32_t i = 0; i < graphs.size(); ++i) {
    if (!HasGoodIndices(graphs.Table(i), code_count)) return false;
  }
  for (uint32_t i = 0; i < signatures.size(); ++i) {
    if (signatures.Table(i).Number<uint32_t>(kSignatureDefSubgraphIndex) >= graphs.size()) {
      return false;
    }
  }
  return graphs.size();
}

TfLiteModel* Verified(TfLiteModel* model) {
  if (ChipObjection()) return model;  // No interpreter will be made, and so none will read it.
  Guard guard;
  guard.reporter = model->reporter;
  const TfLiteStatus status = guard.Run([&] {
    litert::OwnedModel verified =
        litert_model_verify(model->bytes, model->size, nullptr, &guard.reporter);
    const bool good = verified.pointer && HasGoodIndices(*model);
    litert_model_delete(&verified);
    if (!good) {
      return guard.reporter.Fail("The model is damaged or cut short. Download or export it again.");
    }
    model->outline_bytes = NewOutline(model->root());
    return model->outline_bytes ? kTfLiteOk : guard.reporter.Fail("Memory has run out.");
  });
  if (status == kTfLiteOk) return model;
  Delete(model);
  return nullptr;
}

// Leaves the cause of a failure in errno.
bool Load(int file, TfLiteModel& model, size_t most_bytes_copied) {
  char first;
  const off_t size = pread(file, &first, 1, 0) < 0 ? -1 : lseek(file, 0, SEEK_END);
  if (size < 0) return false;
  if (static_cast<size_t>(size) > most_bytes_copied) {
    void* mapped = mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) return false;
    model.bytes = static_cast<char*>(mapped), model.size = size;
    model.storage = TfLiteModel::kMapped;
    return true;
  }
  // XNNPACK may read a little past the end of the last weights.
  constexpr size_t kAlignment = 64;
  void* copy;
  if ((errno = posix_memalign(&copy, kAlignment, size + kAlignment))) return false;
  model.bytes = static_cast<char*>(copy), model.storage = TfLiteModel::kHeap;
  while (true) {
    const ssize_t count =
        pread(file, static_cast<char*>(copy) + model.size, size - model.size, model.size);
    if (count == 0) return true;
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) model.size += count;
  }
}

}  // namespace

TfLiteModel* OpenModel(const char* path, Reporter reporter, size_t most_bytes_copied) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  TfLiteModel* model = file < 0 ? nullptr : New<TfLiteModel>();
  const bool loaded = model && Load(file, *model, most_bytes_copied);
  if (!loaded) reporter.Fail("Could not open '%s': %s.", path, strerror(errno));
  if (file >= 0) close(file);
  if (!loaded) {
    Delete(model);
    return nullptr;
  }
  model->reporter = reporter;
  return Verified(model);
}

}  // namespace shim

TfLiteModel::~TfLiteModel() {
  free(outline_bytes);
  if (storage == kHeap) free(const_cast<char*>(bytes));
  if (storage == kMapped) munmap(const_cast<char*>(bytes), size);
}

TfLiteModel* TfLiteModelCreateWithErrorReporter(const void* data, size_t size,
                                                shim::ReportFunction report, void* user_data) {
  shim::Reporter reporter(report, user_data);
  TfLiteModel* model = data ? shim::New<TfLiteModel>() : nullptr;
  if (!model) {
    reporter.Fail("The model's data is null, or memory has run out.");
    return nullptr;
  }
  model->bytes = static_cast<const char*>(data), model->size = size, model->reporter = reporter;
  return shim::Verified(model);
}

TfLiteModel* TfLiteModelCreateFromFileWithErrorReporter(const char* path,
                                                        shim::ReportFunction report,
                                                        void* user_data) {
  return shim::OpenModel(path ? path : "", {report, user_data}, shim::kMostBytesCopied);
}

TfLiteModel* TfLiteModelCreate(const void* data, size_t size) {
  return TfLiteModelCreateWithErrorReporter(data, size, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateFromFile(const char* path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, nullptr, nullptr);
}

void TfLiteModelDelete(TfLiteModel* model) {
  if (model && __atomic_sub_fetch(&model->owners, 1, __ATOMIC_ACQ_REL) == 0) shim::Delete(model);
}
