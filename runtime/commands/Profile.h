#pragma once

#include "runtime/Engine.h"

namespace weft::runtime {

/// What each kernel costs in one step, slowest first. A row sums the calls of one kernel from one
/// line of the source, so it covers all layers.
class Profile {
public:
  Profile(const std::vector<KernelProfile> &kernels, int steps, Roofline roofline);

  std::string asTable() const;
  std::string asJson() const;

private:
  struct Row {
    double milliseconds, percent, calls, gigaflopsPerSecond, megabytes, gigabytesPerSecond;
    /// The least time that the roofline allows, over the time taken.
    double percentOfRoofline;
    std::string_view bound;
    std::string origin, kernel;
    /// Why it is far from its roofline, if it is, and takes a good share of the step.
    std::string remark;
  };

  std::vector<Row> rows;
};

/// As JSON: the functions that a step runs, and the sizes of each example in one of its calls.
std::string describeStep(const Manifest &manifest, const std::vector<int> &functions,
                         const Frame &frame);

} // namespace weft::runtime
