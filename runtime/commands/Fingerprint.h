#pragma once

#include "runtime/session/Session.h"

#include <array>

namespace weft::runtime {

/// A few numbers for each tensor that calls give, by which two programs can be compared: its norm,
/// and sums of its elements under random signs. The distance between two tensors' sums is, in
/// expectation, the distance between the tensors.
class Fingerprint {
public:
  /// Adds a call's outputs, and all that it stores but parameters, which a step hardly moves.
  void add(const Session &session, int called, const Frame &frame);
  /// An object with `[norm, sums...]` for each name.
  std::string asJson() const;

private:
  struct Sketch {
    std::array<double, 8> sums{};
    double squares = 0;
    uint64_t count = 0;
  };

  void add(const std::string &name, const TensorType &type, const void *elements,
           const Frame &frame);

  std::map<std::string, Sketch> sketches;
};

} // namespace weft::runtime
