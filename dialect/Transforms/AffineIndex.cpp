#include "dialect/Transforms/AffineIndex.h"

#include "dialect/IR/Rewriting.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {
namespace {

using Slope = std::optional<int64_t>;

/// Slopes of tensors, and of the scalars in their elementwise ops' bodies, along one dimension.
class SlopeAnalysis {
public:
  explicit SlopeAnalysis(DimAttr dim) : dim(dim) {}

  Slope of(Value value) {
    if (auto known = slopes.find(value); known != slopes.end())
      return known->second;
    Slope slope = isa<TensorType>(value.getType()) ? ofTensor(value) : ofScalar(value);
    if (slope && !llvm::isInt<32>(*slope))
      slope.reset();
    return slopes[value] = slope;
  }

private:
  Slope ofTensor(Value tensor) {
    if (!typeOf(tensor).has(dim) || tensor.getDefiningOp<ConstantOp>())
      return 0;
    if (auto iota = tensor.getDefiningOp<IotaOp>())
      return iota.getDim() == dim ? 1 : 0;
    auto map = tensor.getDefiningOp<MapOp>();
    if (!map || !llvm::all_of(map.getInputs(), [&](Value input) { return of(input).has_value(); }))
      return std::nullopt;
    return of(map.getBody()->getTerminator()->getOperand(0));
  }

  Slope ofScalar(Value scalar) {
    if (auto element = dyn_cast<BlockArgument>(scalar))
      return of(element.getOwner()->getParentOp()->getOperand(element.getArgNumber()));
    Operation *op = scalar.getDefiningOp();
    SmallVector<int64_t, 3> operands;
    for (Value operand : op->getOperands()) {
      Slope slope = of(operand);
      if (!slope)
        return std::nullopt;
      operands.push_back(*slope);
    }
    if (llvm::all_of(operands, [](int64_t slope) { return slope == 0; }))
      return 0;
    if (isa<arith::AddIOp>(op))
      return operands[0] + operands[1];
    if (isa<arith::SubIOp>(op))
      return operands[0] - operands[1];
    if (isa<arith::MulIOp>(op))
      for (unsigned side : {0, 1})
        if (APInt factor; matchPattern(op->getOperand(side), m_ConstantInt(&factor)))
          return factor.getSExtValue() * operands[1 - side];
    return std::nullopt;
  }

  DimAttr dim;
  DenseMap<Value, Slope> slopes;
};

/// Of a tensor or a scalar, where all positions are 0.
std::optional<int64_t> valueAtOrigin(Value value) {
  if (Value tensor = tensorOf(value))
    return valueAtOrigin(tensor);
  if (APInt number; matchPattern(value, m_ConstantInt(&number)))
    return number.getSExtValue();
  Operation *op = value.getDefiningOp();
  if (isa<IotaOp>(op))
    return 0;
  if (auto map = dyn_cast<MapOp>(op))
    return valueAtOrigin(yieldedBy(map));
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<int64_t> a = valueAtOrigin(op->getOperand(0)), b = valueAtOrigin(op->getOperand(1));
  if (!a || !b)
    return std::nullopt;
  int64_t result = isa<arith::AddIOp>(op) ? *a + *b : isa<arith::SubIOp>(op) ? *a - *b : *a * *b;
  return llvm::isInt<32>(result) ? std::optional(result) : std::nullopt;
}

} // namespace

std::optional<int64_t> slopeAlong(Value index, DimAttr dim) { return SlopeAnalysis(dim).of(index); }

bool dependsOnPositionsAlone(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<IotaOp, SizeOp, ConstantOp, MapOp>(op) &&
         llvm::all_of(op->getOperands(), dependsOnPositionsAlone);
}

bool isAffine(Value index) {
  return dependsOnPositionsAlone(index) &&
         llvm::all_of(withoutBatch(dimsOf(index)),
                      [&](DimAttr dim) { return slopeAlong(index, dim).has_value(); });
}

std::optional<std::pair<int64_t, int64_t>> fixedRangeOf(Value index) {
  std::optional<int64_t> origin = isAffine(index) ? valueAtOrigin(index) : std::nullopt;
  if (!origin)
    return std::nullopt;
  std::pair range(*origin, *origin);
  for (DimAttr dim : dimsOf(index)) {
    if (dim.getSize() < 1)
      return std::nullopt;
    int64_t reach = slopeAlong(index, dim).value_or(0) * (dim.getSize() - 1);
    if (!llvm::isInt<32>(reach))
      return std::nullopt;
    (reach < 0 ? range.first : range.second) += reach;
  }
  return range;
}

bool slidesWindow(ValueRange indices) {
  auto slides = [](Value index) {
    ArrayRef<DimAttr> dims = withoutBatch(dimsOf(index));
    return dims.size() >= 2 && llvm::any_of(dims, std::mem_fn(&DimAttr::isStatic));
  };
  return llvm::any_of(indices, slides) && llvm::all_of(indices, isAffine);
}

} // namespace weft
