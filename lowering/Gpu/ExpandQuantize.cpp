#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/IR/TensorBuilder.h"
#include "lowering/Passes.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDQUANTIZEPASS
#include "lowering/Passes.h.inc"

namespace {

constexpr int kBlock = QuantizedRow::kActivationBlock;

/// A fixed dimension, which is declared if it is new.
DimAttr declare(ModuleOp module, StringRef name, int64_t size) {
  auto dim = DimAttr::get(module.getContext(), (name + "." + Twine(size)).str(), size);
  return declareOnce(module, module.getLoc(), dim).getDim();
}

Value quotient(ScalarBuilder s, Value value, int64_t divisor) {
  return s.create<arith::FloorDivSIOp>(value, s.integer(divisor));
}

/// The magnitude of the largest element of each block.
Value findPeaks(TensorBuilder &t, QuantizeOp op, DimAttr block) {
  Dims row = op.getType().getQuantizedDims(), outer = subtract(dimsOf(op), row);
  DimAttr member = declare(op->getParentOfType<ModuleOp>(), "quantized.member", kBlock);
  SmallVector<Value> indices;
  int64_t stride = op.getType().getQuantizedRow().length;
  for (DimAttr dim : row) {
    stride /= dim.getSize();
    indices.push_back(t.map({t.iota(block), t.iota(member)}, [&](ScalarBuilder s, ValueRange x) {
      Value index = quotient(s, s.add(s.mul(x[0], s.integer(kBlock)), x[1]), stride);
      // The first runs past its end in the last block, where the gather gives 0.
      return dim == row.front()
                 ? index
                 : s.sub(index, s.mul(quotient(s, index, dim.getSize()), s.integer(dim.getSize())));
    }));
  }
  Value blocks = t.create<GatherOp>(op.getType().withDims(unite(outer, {block, member})),
                                    op.getInput(), toArray(op.getContext(), row), indices,
                                    /*orZero=*/true);
  Value magnitudes = t.map(blocks, [](ScalarBuilder s, ValueRange x) {
    return s.create<arith::MaximumFOp>(s.create<math::AbsFOp>(x[0]),
                                       s.real(QuantizedRow::kLeastPeak));
  });
  return t.reduce(Reduction::Max, magnitudes, unite(outer, block));
}

Value expand(QuantizeOp op) {
  TensorBuilder t(op);
  Dims row = op.getType().getQuantizedDims();
  DimAttr block = declare(op->getParentOfType<ModuleOp>(), "quantized.block",
                          op.getType().getQuantizedRow().blocks());
  auto positions = llvm::map_to_vector(row, [&](DimAttr dim) { return t.iota(dim); });
  Value blockOf = t.map(positions, [&](ScalarBuilder s, ValueRange x) {
    Value index = s.integer(0);
    for (auto [dim, position] : llvm::zip_equal(row, x))
      index = s.add(s.mul(index, s.integer(dim.getSize())), position);
    return quotient(s, index, kBlock);
  });
  Value peaks = t.gather(findPeaks(t, op, block), block, blockOf, dimsOf(op), /*orZero=*/false);
  return t.map(dimsOf(op), {op.getInput(), peaks}, [](ScalarBuilder s, ValueRange x) {
    constexpr double kLargest = QuantizedRow::kLargestByte;
    // An f32 this large has no fraction.
    Value rounder = s.real(0x1.8p23);
    Value byte = s.sub(s.add(s.mul(x[0], s.div(s.real(kLargest), x[1])), rounder), rounder);
    return s.mul(byte, s.mul(x[1], s.real(1 / kLargest)));
  });
}

struct ExpandQuantize : impl::ExpandQuantizePassBase<ExpandQuantize> {
  void runOnOperation() override { replaceEach<QuantizeOp>(getOperation(), expand); }
};

} // namespace
} // namespace weft
