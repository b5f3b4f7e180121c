#pragma once

#include "runtime/Engine.h"
#include "runtime/support/Json.h"

#include <functional>

namespace weft::runtime {

/// A model of two numbers, in which every kind of state changes the weights: the data, the random
/// keys, the memory, the optimiser's state and what is prepared from the parameters.
Json toyManifest();

class ToyEngine : public Engine {
public:
  /// In the order of the manifest.
  enum FunctionId : uint8_t { Initialize, Prepare, Gradient, Update };

  void setThreads(int) override {}
  void run(int function, const Frame &frame) override;
  double countFlops(int, const Frame &) override { return 0; }

  /// Is called after each function.
  std::function<void(int function, const Frame &frame)> observe = [](int, const Frame &) {};
};

} // namespace weft::runtime
