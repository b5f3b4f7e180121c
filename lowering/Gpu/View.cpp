#include "lowering/Gpu/View.h"

#include "lowering/Gpu/Ptx.h"
#include "lowering/Halide/StoredReals.h"

namespace weft::gpu {

View View::whole(std::string buffer, Expr start, TensorType type, const Tile &tile) {
  View view;
  view.buffer = std::move(buffer);
  view.stored = bufferType(type);
  view.start = std::move(start);
  view.type = type;
  view.elements = type.isQuantized() ? static_cast<int>(type.getQuantizedRow().words()) : 1;
  Dims dims = subtract(type.getDims(), type.getQuantizedDims());
  for (DimAttr dim : llvm::reverse(dims)) {
    view.axes.push_back({dim, 0, view.elements});
    view.elements = times(view.elements, tile[dim].size);
    if (std::ssize(view.axes) == type.getPaddedDims()) {
      auto alignment = static_cast<int>(type.getRowAlignment());
      view.elements = times(quotientUp(view.elements, alignment), alignment);
    }
  }
  return view;
}

Halide::Type View::bufferType(TensorType type) { return halide::storedType(type); }

Expr View::strideOf(DimAttr dim) const {
  const Axis *axis = llvm::find_if(axes, [&](const Axis &each) { return each.dim == dim; });
  return axis == axes.end() ? Expr(0) : axis->stride;
}

Expr View::offset(const Position &position) const {
  Expr sum = 0;
  for (const Axis &axis : llvm::reverse(axes))
    sum += times(position.coordinates.at(axis.dim) - axis.origin, axis.stride);
  if (position.mayStray)
    sum = Halide::max(Halide::min(sum, elements - 1), 0);
  return start + sum;
}

Expr View::readAt(const Expr &offset, const Expr &isWanted) const {
  using Halide::Internal::Call;
  Expr bits = load(stored, buffer, offset);
  if (isWanted.defined())
    bits = Call::make(stored, Call::if_then_else,
                      {isWanted, bits, Halide::Internal::make_zero(stored)}, Call::PureIntrinsic);
  if (type.isHalf())
    return halide::fromHalf(type.getStored(), bits);
  return Halide::reinterpret(halide::storedType(type.getElementType()), bits);
}

Expr View::read(const Position &position) const {
  if (type.isQuantized()) {
    QuantizedRow row = type.getQuantizedRow();
    Expr first = Halide::min(offset(position), elements - static_cast<int>(row.words()));
    Expr index = Halide::clamp(halide::indexInRow(type, position.coordinates), 0,
                               static_cast<int>(row.length) - 1);
    return halide::dequantize(
        row, [&](const Expr &word) { return load(stored, buffer, first + word); }, index);
  }
  Expr element = readAt(offset(position), isWritten ? position.isWanted : Expr());
  return type.getElementType().isInteger(1) ? element != 0 : element;
}

Expr View::encode(const Expr &value, const Expr &offset, const Expr &isWanted) const {
  Expr element = Halide::cast(halide::storedType(type.getElementType()), value);
  if (accumulates)
    element += readAt(offset, isWanted);
  if (type.isRounded())
    return Halide::cast<uint16_t>(ptx::roundToWord({element, 0.0F}));
  if (type.isHalf())
    return halide::toHalf(type.getStored(), element);
  return Halide::reinterpret(stored, element);
}

} // namespace weft::gpu
