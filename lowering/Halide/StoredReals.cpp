#include "lowering/Halide/StoredReals.h"

#include "lowering/Halide/Real.h"

namespace weft::halide {

using Halide::cast;
using Halide::reinterpret;

Expr roundedBits(const Expr &real) {
  Expr bits = reinterpret(Halide::UInt(32, real.type().lanes()), real);
  return bitsPlus(real, 0x7fff + ((bits >> 16) & 1));
}

Expr fromHalf(StoredType type, const Expr &bits) {
  if (type == StoredType::Bf16)
    return reinterpret<float>(cast<uint32_t>(bits) << 16);
  return cast<float>(reinterpret<Halide::float16_t>(bits));
}

Expr toHalf(StoredType type, const Expr &real) {
  if (type == StoredType::Bf16)
    return cast<uint16_t>(roundedBits(real) >> 16);
  return reinterpret<uint16_t>(cast<Halide::float16_t>(real));
}

Expr dequantize(QuantizedRow row, WordReader wordAt, const Expr &index) {
  constexpr int kQuad = QuantizedRow::kBytesInWord;
  auto bitsAt = [&](const Expr &word, const Expr &shift) {
    return reinterpret<uint32_t>(wordAt(word)) >> cast<uint32_t>(shift);
  };
  Expr block = index / row.block() * row.blockWords(), within = index % row.block(),
       quad = within / kQuad;
  Expr shift = index % kQuad * 8, byte;
  if (row.type == StoredType::Int4) {
    Expr levels = bitsAt(block, within / QuantizedRow::kRun * 16);
    Expr nibble = bitsAt(block + 1 + quad / 2, shift + quad % 2 * 4) & QuantizedRow::kLargestNibble;
    byte = nibble * levels + (levels >> 8);
  } else {
    byte = bitsAt(block + quad, shift);
  }
  Expr scale =
      wordAt(row.type == StoredType::Int8Blockwise ? block + QuantizedRow::kActivationQuads
                                                   : Expr(static_cast<int>(row.scaleWord())));
  return (Real(cast<float>(reinterpret<int32_t>(byte << 24) >> 24)) * reinterpret<float>(scale))
      .expr;
}

Expr indexInRow(TensorType type, const llvm::SmallDenseMap<DimAttr, Expr> &coordinates) {
  Expr index = 0;
  for (DimAttr dim : type.getQuantizedDims())
    index = index * static_cast<int>(dim.getSize()) + coordinates.at(dim);
  return index;
}

} // namespace weft::halide
