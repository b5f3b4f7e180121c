#include "lowering/Gpu/Memory.h"

#include "lowering/Gpu/BlockSchedule.h"

namespace weft::gpu {

constexpr int kSharedWords = kSharedBytes / sizeof(float);
/// Large tensors leave this much for the sums of rows, which are read far more often.
constexpr int kWordsOfRows = 1024;

View BlockMemory::allocate(TensorType type, const Tile &tile, Code &code) {
  View view;
  view.stored = Halide::Int(32);
  // Only a result is rounded or padded.
  view.type = type.withDims(type.getDims());
  view.elements = 1;
  Room room;
  for (DimAttr dim : llvm::reverse(type.getDims())) {
    const Span &span = tile[dim];
    if (span.isSingle())
      continue;
    view.axes.push_back({dim, span.origin, view.elements});
    Expr capacity = span.capacity;
    if (std::optional<int> fixed = fixedValue(capacity)) {
      room.factor *= *fixed;
    } else {
      room.dims.push_back(dim);
      capacity = quotientUp(span.size, int{kWarpThreads}) * int{kWarpThreads};
    }
    view.elements = code.let(times(view.elements, capacity));
  }
  int left = kSharedWords - sharedWords - (room.factor > kWordsOfRows / 4 ? kWordsOfRows : 0);
  if (room.dims.empty() && room.factor <= left) {
    view.buffer = kShared;
    view.start = std::exchange(sharedWords, sharedWords + static_cast<int>(room.factor));
    return view;
  }
  view.buffer = kWorkspace;
  view.start = workspaceEnd;
  workspaceEnd = code.let(workspaceEnd + view.elements);
  rooms.push_back(std::move(room));
  return view;
}

} // namespace weft::gpu
