#include "dialect/IR/Random.h"
#include "dialect/Transforms/PassFactories.h"
#include "dialect/Transforms/Rewriting.h"
#include "dialect/Transforms/TensorBuilder.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_EXPANDRANDOM
#include "dialect/Transforms/Passes.h.inc"

namespace {

Value shiftRight(ScalarBuilder s, Value bits, uint32_t count) {
  return s.create<arith::ShRUIOp>(bits, s.integer(count));
}

/// `random::mix`, in IR.
Value mix(ScalarBuilder s, Value bits) {
  auto fold = [&](uint32_t shift) {
    return s.create<arith::XOrIOp>(bits, shiftRight(s, bits, shift));
  };
  bits = fold(random::kFirstShift);
  bits = s.mul(bits, s.integer(random::kFirstMultiplier));
  bits = fold(random::kSecondShift);
  bits = s.mul(bits, s.integer(random::kSecondMultiplier));
  return fold(random::kThirdShift);
}

Value advance(ScalarBuilder s, Value counter, ArrayRef<DimAttr> dims, ValueRange positions) {
  for (auto [dim, position] : llvm::zip_equal(dims, positions))
    counter = s.add(counter, s.mul(position, s.integer(random::stride(dim))));
  return counter;
}

/// A literal that `user` can read, made outside every kernel around it.
Value passLiteral(Operation *user, IntegerAttr value, Location loc) {
  if (auto kernel = dyn_cast<KernelOp>(user->getParentOp()))
    return addInput(kernel, passLiteral(kernel, value, loc));
  OpBuilder builder(user);
  return LiteralOp::create(builder, loc, TensorType::get(value.getType(), {}), value);
}

Value expandRandom(RandomOp op) {
  TensorBuilder t(op);
  auto withPositions = [&](SmallVector<Value> inputs, ArrayRef<DimAttr> dims) {
    for (DimAttr dim : dims)
      inputs.push_back(t.iota(dim));
    return inputs;
  };
  Dims counted(withoutBatch(dimsOf(op)));
  Dims rows = llvm::filter_to_vector<4>(counted, [](DimAttr dim) { return dim.isPerExample(); });
  Dims columns = subtract(counted, rows);

  Value site = passLiteral(op, op.getSiteAttr(), op.getLoc());
  SmallVector<Value> rowInputs = withPositions({op.getKey(), site}, rows);
  Value rowCounter = t.map(intersect(dimsOf(op), alignedDims(rowInputs)), rowInputs,
                           [&](ScalarBuilder s, ValueRange x) {
                             Value start = mix(s, s.create<arith::XOrIOp>(x[0], x[1]));
                             return advance(s, start, rows, x.drop_front(2));
                           });
  return t.map(dimsOf(op), withPositions({rowCounter}, columns),
               [&](ScalarBuilder s, ValueRange x) {
                 Value bits = mix(s, advance(s, x[0], columns, x.drop_front()));
                 Value draw = s.toReal(shiftRight(s, bits, random::kDroppedBits));
                 return s.mul(draw, s.real(random::kUnit));
               });
}

struct ExpandRandom : impl::ExpandRandomBase<ExpandRandom> {
  void runOnOperation() override { replaceEach<RandomOp>(getOperation(), expandRandom); }
};

} // namespace
} // namespace weft
