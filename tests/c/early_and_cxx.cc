// Runs $MODEL from a static constructor, beside the real C++ runtime, whose types LiteRT also has.
#include <cstdlib>
#include <future>
#include <iostream>
#include <map>
#include <string>

#include "client.h"

static int RunModel() {
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetNumThreads(options, 2);
  TfLiteModel* model = TfLiteModelCreateFromFile(getenv("MODEL"));
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  CHECK_OK(TfLiteInterpreterAllocateTensors(interpreter));
  const int status = fill_and_invoke(interpreter, 0);
  TfLiteInterpreterDelete(interpreter);
  return status;
}

static std::map<std::string, int> statuses = {{"early", RunModel()}};

int main() {
  statuses["in a thread"] = std::async(std::launch::async, RunModel).get();
  try {
    return statuses.at("absent");
  } catch (const std::out_of_range&) {
    for (const auto& [when, status] : statuses) std::cout << when << " " << status << "\n";
  }
}
