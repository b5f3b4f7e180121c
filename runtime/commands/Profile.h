#pragma once

#include "runtime/Engine.h"

namespace weft::runtime {

/// What each kernel costs in one step, slowest first.
class Profile {
public:
  Profile(const std::vector<KernelProfile> &kernels, int steps);

  std::string asTable() const;
  std::string asJson() const;

private:
  struct Row {
    double milliseconds, percent, calls, gigaflopsPerSecond, gigabytesPerSecond;
    std::string origin, kernel;
  };

  std::vector<Row> rows;
};

} // namespace weft::runtime
