#pragma once

#include "runtime/Engine.h"
#include "runtime/session/Batch.h"

#include <span>

namespace weft::runtime {

/// The position in `Function::outputs` of the output with this name, which must exist.
int findOutput(const Function &function, std::string_view name);

/// One example's part of an output. A real element is given as the bits of a float.
std::span<const int32_t> outputOf(const Function &function, const Frame &frame, int output,
                                  int example);

/// Whether an output is for the runtime alone. No name that a model gives has a dot.
bool isInternal(std::string_view output);

/// Refuses a prediction that is a NaN or an infinity, or that was chosen by one.
void expectFinitePredictions(const Function &function, const Frame &frame, const Batch &batch);
/// The same for one example.
void expectFinitePrediction(const Function &function, const Frame &frame, const Batch &batch,
                            int example);

/// The mean of all the elements of an output, over any number of calls.
struct Mean {
  double sum = 0;
  int64_t count = 0;

  void add(const Function &function, const Frame &frame, int output);
  /// Adds one element, given as by `outputOf`.
  void add(Element element, int32_t bits);
  /// Not a number if there were no elements.
  double value() const { return sum / static_cast<double>(count); }
};

} // namespace weft::runtime
