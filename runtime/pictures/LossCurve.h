#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weft::runtime {

/// The losses of a run of any length, in a fixed amount of memory.
class LossCurve {
public:
  /// Steps count from 1. A loss that is not finite is left out.
  void addTraining(int64_t step, double loss) { add(training, step, loss); }
  void addHeldOut(int64_t step, double loss) { add(heldOut, step, loss); }

  /// As SVG.
  std::string draw() const;

  /// The mean of some neighbouring steps.
  struct Point {
    double steps = 0, losses = 0, count = 0;

    double step() const { return steps / count; }
    double loss() const { return losses / count; }
  };

private:
  static constexpr int64_t kPoints = 512;

  void add(std::vector<Point> &series, int64_t step, double loss);

  int64_t stepsPerPoint = 1, lastStep = 1;
  std::vector<Point> training = std::vector<Point>(kPoints), heldOut = training;
};

} // namespace weft::runtime
