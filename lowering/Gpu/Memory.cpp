#include "lowering/Gpu/Memory.h"

#include "lowering/Gpu/BlockSchedule.h"
#include "lowering/Gpu/Ptx.h"

namespace weft::gpu {

constexpr int kSharedWords = kSharedBytes / sizeof(float);
/// Large tensors leave this much for the sums of rows, which are read far more often.
constexpr int kWordsOfRows = 1024;

View View::whole(std::string buffer, Expr start, TensorType type, const Tile &tile) {
  View view;
  view.buffer = std::move(buffer);
  view.stored = bufferType(type);
  view.start = std::move(start);
  view.type = type;
  view.elements = 1;
  for (DimAttr dim : llvm::reverse(type.getDims())) {
    view.axes.push_back({dim, 0, view.elements});
    view.elements = times(view.elements, tile[dim].size);
  }
  return view;
}

Halide::Type View::bufferType(TensorType type) {
  return type.isPacked() ? Halide::UInt(16) : halide::storedType(type.getElementType());
}

Expr View::offset(const Position &position) const {
  Expr sum = 0;
  for (const Axis &axis : llvm::reverse(axes))
    sum += times(position.coordinates.at(axis.dim) - axis.origin, axis.stride);
  if (position.mayStray)
    sum = Halide::max(Halide::min(sum, elements - 1), 0);
  return start + sum;
}

Expr View::readAt(const Expr &offset) const {
  Expr bits = load(stored, buffer, offset);
  if (type.isPacked())
    bits = Halide::cast<uint32_t>(bits) << 16;
  return Halide::reinterpret(halide::storedType(type.getElementType()), bits);
}

Expr View::read(const Position &position) const {
  Expr element = readAt(offset(position));
  return type.getElementType().isInteger(1) ? element != 0 : element;
}

Expr View::encode(const Expr &value, const Expr &offset) const {
  Expr element = Halide::cast(halide::storedType(type.getElementType()), value);
  if (accumulates)
    element += readAt(offset);
  if (type.isPacked())
    return Halide::cast<uint16_t>(ptx::roundToWord({element, 0.0F}));
  return Halide::reinterpret(stored, element);
}

View BlockMemory::allocate(TensorType type, const Tile &tile, Code &code) {
  View view;
  view.stored = Halide::Int(32);
  // Only a result is rounded.
  view.type = TensorType::get(type.getContext(), type.getElementType(), type.getDims(), 0, 0);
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
