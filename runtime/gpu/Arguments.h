#pragma once

#include "runtime/gpu/Device.h"
#include "runtime/native/Grid.h"

#include <map>

namespace weft::runtime {

/// Where kernels look up the sizes and starts of examples: rows with a number for each.
class ExtentTable {
public:
  explicit ExtentTable(const Extents &extents) : extents(extents) {}

  void clear();
  int32_t rowOf(Launch::Size size);
  int32_t rowOfStarts(int type);
  std::span<const int32_t> elements() const { return table; }

private:
  enum class Holds : uint8_t { Starts, Sizes, Total };
  int32_t rowOf(Holds holds, int type);

  const Extents &extents;
  std::vector<int32_t> table;
  /// By type and by what they hold, or -1.
  std::vector<int32_t> rows;
};

/// How one launch runs at the sizes of a call.
struct Arguments {
  /// The launch's sizes, in its longest example.
  std::vector<int32_t> sizes;
  std::vector<int32_t> scalars;
  int blocks = 0;
  int64_t workspaceElements = 0;

  void measure(const Launch &launch, const Extents &extents);
  /// After `measure`. The order is that of `KernelCode`.
  void layOut(const Launch &launch, const KernelCode &code, const Device::Kernel &kernel,
              const Extents &extents, ExtentTable &table);
};

} // namespace weft::runtime
