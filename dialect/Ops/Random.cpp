#include "dialect/IR/Random.h"
#include "dialect/IR/Checks.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

LogicalResult RandomOp::verify() {
  return hasAll(*this, "the result", getType().getDims(), dimsOf(getKey()));
}

void RandomOp::evaluate(const Evaluation &e) {
  View key = e.view(getKey());
  View result = e.view(getResult());
  Strides counter;
  for (DimAttr dim : result.dims)
    counter[dim] = random::stride(dim);
  e.example.forEach(result.dims, {result.strides, key.strides, counter}, [&](Offsets at) {
    result[at[0]] =
        random::uniform(static_cast<int32_t>(key[at[1]]), getSite(), static_cast<uint32_t>(at[2]));
  });
}

std::optional<Interval> RandomOp::inferRange(ArrayRef<Interval> /*operands*/) {
  return kUnitInterval;
}

static Value shiftRight(ScalarBuilder s, Value bits, uint32_t count) {
  return s.create<arith::ShRUIOp>(bits, s.integer(count));
}

static Value wrapping(Value result) {
  result.getDefiningOp()->setAttr(kWrapsAttr, UnitAttr::get(result.getContext()));
  return result;
}

/// `random::mix`, in IR.
static Value mix(ScalarBuilder s, Value bits) {
  auto fold = [&](uint32_t shift) {
    return s.create<arith::XOrIOp>(bits, shiftRight(s, bits, shift));
  };
  bits = fold(random::kFirstShift);
  bits = wrapping(s.mul(bits, s.integer(random::kFirstMultiplier)));
  bits = fold(random::kSecondShift);
  bits = wrapping(s.mul(bits, s.integer(random::kSecondMultiplier)));
  return fold(random::kThirdShift);
}

static Value advance(ScalarBuilder s, Value counter, ArrayRef<DimAttr> dims, ValueRange positions) {
  for (auto [dim, position] : llvm::zip_equal(dims, positions))
    counter = wrapping(s.add(counter, wrapping(s.mul(position, s.integer(random::stride(dim))))));
  return counter;
}

/// A literal that `user` can read, made outside every kernel around it.
static Value passLiteral(Operation *user, IntegerAttr value, Location loc) {
  if (auto kernel = dyn_cast<KernelOp>(user->getParentOp()))
    return addInput(kernel, passLiteral(kernel, value, loc));
  OpBuilder builder(user);
  return LiteralOp::create(builder, loc, TensorType::get(value.getType(), {}), value);
}

/// Until then it is one op, which attention and its backward kernel can both hold.
bool RandomOp::expandsLate() { return true; }

SmallVector<Value> RandomOp::expand(TensorBuilder &t) {
  auto withPositions = [&](SmallVector<Value> inputs, ArrayRef<DimAttr> dims) {
    for (DimAttr dim : dims)
      inputs.push_back(t.iota(dim));
    return inputs;
  };
  Dims counted(withoutBatch(dimsOf(*this)));
  Dims rows = llvm::filter_to_vector<4>(counted, [](DimAttr dim) { return dim.isPerExample(); });
  Dims columns = subtract(counted, rows);

  Value site = passLiteral(*this, getSiteAttr(), getLoc());
  SmallVector<Value> rowInputs = withPositions({getKey(), site}, rows);
  Value rowCounter = t.map(intersect(dimsOf(*this), alignedDims(rowInputs)), rowInputs,
                           [&](ScalarBuilder s, ValueRange x) {
                             Value start = mix(s, s.create<arith::XOrIOp>(x[0], x[1]));
                             return advance(s, start, rows, x.drop_front(2));
                           });
  Value draws = t.map(dimsOf(*this), withPositions({rowCounter}, columns),
                      [&](ScalarBuilder s, ValueRange x) {
                        Value bits = mix(s, advance(s, x[0], columns, x.drop_front()));
                        Value draw = s.toReal(shiftRight(s, bits, random::kDroppedBits));
                        return s.mul(draw, s.real(random::kUnit));
                      });
  return {draws};
}

} // namespace weft
