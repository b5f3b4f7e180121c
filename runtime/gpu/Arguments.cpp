#include "runtime/gpu/Arguments.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <bit>

namespace weft::runtime {

constexpr int64_t kWarp = 32;

/// By a quarter at most, once it is large.
static int64_t roundUpCoarsely(int64_t size) {
  constexpr int64_t kLeastUnit = 64;
  int64_t unit = std::max(static_cast<int64_t>(std::bit_floor<uint64_t>(size) / 4), kLeastUnit);
  return std::min<int64_t>(divideUp(size, unit) * unit, INT32_MAX);
}

void ExtentTable::clear() {
  table.clear();
  rows.clear();
}

int32_t ExtentTable::rowOf(Launch::Size size) {
  return rowOf(size.ofExample ? Holds::Sizes : Holds::Total, size.type);
}

int32_t ExtentTable::rowOfStarts(int type) { return rowOf(Holds::Starts, type); }

int32_t ExtentTable::addRow(Starts starts) {
  auto row = static_cast<int32_t>(table.size());
  for (int64_t start : starts)
    table.push_back(static_cast<int32_t>(start));
  return row;
}

int32_t ExtentTable::rowOf(Holds holds, int type) {
  size_t key = (type * size_t{3}) + static_cast<size_t>(holds);
  rows.resize(std::max(rows.size(), key + 1), -1);
  if (rows[key] >= 0)
    return rows[key];
  rows[key] = static_cast<int32_t>(table.size());
  for (int example = 0; example < extents.examples(); ++example) {
    int64_t size = holds == Holds::Sizes ? extents.elements(type, example) : extents.elements(type);
    table.push_back(
        static_cast<int32_t>(holds == Holds::Starts ? extents.start(type, example) : size));
  }
  return rows[key];
}

void Arguments::measure(const Launch &launch, const Extents &extents,
                        const std::vector<bool> &growingDims) {
  sizes.clear();
  for (Launch::Size size : launch.sizes) {
    int64_t most = size.ofExample ? 0 : extents.elements(size.type);
    for (int example = 0; size.ofExample && example < extents.examples(); ++example)
      most = std::max(most, extents.elements(size.type, example));
    if (size.ofExample && growingDims[extents.dimsOf(size.type).front()])
      most = roundUpCoarsely(most);
    sizes.push_back(static_cast<int32_t>(most));
  }
  cleared.clear();
  for (const Launch::Operand &operand : launch.operands)
    cleared.push_back(operand.startsAsZeros()
                          ? extents.bytes(operand) * (operand.inParts ? launch.parts : 1)
                          : 0);
}

void Arguments::layOut(const Launch &launch, const KernelCode &code, const Device::Kernel &kernel,
                       const Extents &extents, ExtentTable &table, std::span<const Starts> starts) {
  scalars = sizes;
  int examples = extents.examplesOf(launch);
  bool examplesInOrder = false;
  if (launch.perExample) {
    std::ranges::transform(launch.sizes, scalars.begin(),
                           [&](Launch::Size size) { return table.rowOf(size); });
    for (size_t index = 0; index < launch.operands.size(); ++index) {
      const Launch::Operand &operand = launch.operands[index];
      if (!starts.empty() && !starts[index].empty())
        scalars.push_back(table.addRow(starts[index]));
      else if (extents.isBatched(operand.type))
        scalars.push_back(table.rowOfStarts(operand.type));
      else
        examplesInOrder |= operand.accumulates;
    }
  }
  int64_t tasks = int64_t{code.owners} * launch.parts * (examplesInOrder ? 1 : examples);
  for (const Launch::Axis &axis : launch.axes) {
    int64_t tiles = divideUp(axis.length.given(sizes), axis.tile);
    scalars.push_back(static_cast<int32_t>(tiles));
    tasks = std::min<int64_t>(tasks * (axis.inOrder ? 1 : tiles), UINT32_MAX);
  }
  int64_t ofBlock = 0;
  for (const Count &room : code.workspace)
    ofBlock += std::min<int64_t>(room.of(sizes, kWarp), UINT32_MAX);
  if (std::max(tasks, ofBlock) > INT32_MAX)
    fail("{}: this call is too large for one kernel; use a smaller --batch or shorter examples",
         launch.origin);
  blocks = static_cast<int>(
      ofBlock == 0 ? tasks : std::min({tasks, int64_t{kernel.blocksAtOnce}, INT32_MAX / ofBlock}));
  workspaceElements = blocks * ofBlock;
  scalars.insert(scalars.end(),
                 {examples, static_cast<int32_t>(tasks), blocks, static_cast<int32_t>(ofBlock)});
  if (code.stageBytes > 0)
    scalars.push_back(kernel.stages);
}

std::vector<bool> findGrowingDims(const Manifest &manifest) {
  std::vector<bool> growing(manifest.dims.size());
  for (const Global &global : manifest.globals)
    if (global.role == Global::Role::Memory)
      growing[global.type.dims.front()] = true;
  auto isGrowing = [&](const LinearSize &bound) {
    return std::ranges::any_of(bound.factors,
                               [&](const auto &term) -> bool { return growing[term.first]; });
  };
  for (size_t id = 0; id < growing.size(); ++id)
    if (const std::vector<LinearSize> &formula = manifest.dims[id].formula; !formula.empty())
      growing[id] = std::ranges::all_of(formula, isGrowing);
  return growing;
}

} // namespace weft::runtime
