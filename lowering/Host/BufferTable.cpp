#include "lowering/Host/BufferTable.h"

#include <numeric>

using namespace mlir;

namespace weft::host {

BufferTable::BufferTable(func::FuncOp function) : literals(opsIn<LiteralOp>(function)) {
  for (BindOp bind : opsIn<BindOp>(function)) {
    size_t &count = counts.at(static_cast<size_t>(bind.getPort()));
    count = std::max<size_t>(count, bind.getIndex() + 1);
  }
  for (LiteralOp literal : literals)
    literalIndices[literal] = counts[kLiterals]++;
  for (AllocOp alloc : opsIn<AllocOp>(function)) {
    size_t slot = alloc.getSlot().value();
    slots.resize(std::max(slots.size(), slot + 1));
    if (llvm::none_of(slots[slot], [&](AllocOp other) {
          return other.getProperties() == alloc.getProperties();
        }))
      slots[slot].push_back(alloc);
  }
}

std::pair<size_t, size_t> BufferTable::placeOf(Value buffer) const {
  buffer = wholeOf(buffer);
  if (auto bind = buffer.getDefiningOp<BindOp>())
    return {static_cast<size_t>(bind.getPort()), bind.getIndex()};
  if (auto alloc = buffer.getDefiningOp<AllocOp>())
    return {kSlots, alloc.getSlot().value()};
  return {kLiterals, literalIndices.at(buffer)};
}

int32_t BufferTable::indexOf(Value buffer) const {
  auto [list, index] = placeOf(buffer);
  return static_cast<int32_t>(std::accumulate(counts.begin(), counts.begin() + list, index));
}

std::string BufferTable::nameOf(Value buffer) const {
  auto [list, index] = placeOf(buffer);
  StringRef own = list == kSlots ? "slot" : "literal";
  auto view = buffer.getDefiningOp<ViewOp>();
  return ((list < kLiterals ? stringifyPort(static_cast<Port>(list)) : own) + Twine(index) +
          (view ? "." + stringifyView(view.getKind()).str() : ""))
      .str();
}

} // namespace weft::host
