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
  /// For a step of a loop, which has other examples.
  void forgetRows() { rows.clear(); }
  int32_t rowOf(Launch::Size size);
  int32_t rowOfStarts(int type);
  int32_t addRow(Starts starts);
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
  /// As the operands: the bytes that are cleared first.
  std::vector<size_t> cleared;

  /// A launch by example finds its true sizes in the table. So it rounds up those of the dimensions
  /// that grow with a memory, and its arguments stay the same for many decode steps.
  void measure(const Launch &launch, const Extents &extents, const std::vector<bool> &growingDims);
  /// After `measure`. The order is that of `KernelCode`. `starts` is empty, or as the operands.
  void layOut(const Launch &launch, const KernelCode &code, const Device::Kernel &kernel,
              const Extents &extents, ExtentTable &table, std::span<const Starts> starts = {});

  bool operator==(const Arguments &) const = default;
};

/// By dimension: whether it gets larger whenever a memory does.
std::vector<bool> findGrowingDims(const Manifest &manifest);

} // namespace weft::runtime
