#include "dialect/IR/Checks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace weft::checks;

namespace weft {

LogicalResult ConstantOp::verify() {
  if (!isa<IntegerAttr, FloatAttr>(getValue()))
    return emitOpError() << "expected a number, found " << getValue();
  return hasElements(*this, "the result", getType(), getValue().getType());
}

LogicalResult LiteralOp::verify() {
  if (getType().getDims().empty())
    return success();
  return emitOpError() << "expected a scalar result, found " << spell(getType().getDims());
}

LogicalResult IotaOp::verify() {
  if (getType().getDims().empty())
    return emitOpError() << "expected a result with a dimension, found a scalar";
  return success();
}

LogicalResult SizeOp::verify() {
  return hasOnly(*this, "the result", getType().getDims(), DimAttr::getBatch(getContext()));
}

LogicalResult MapOp::verify() {
  return hasAll(*this, "the result", getType().getDims(), allDims(getInputs()));
}

static bool isSupportedScalarOp(Operation &op) {
  using namespace arith;
  if (auto compare = dyn_cast<CmpFOp>(op))
    return llvm::is_contained({CmpFPredicate::OEQ, CmpFPredicate::ONE, CmpFPredicate::OLT,
                               CmpFPredicate::OLE, CmpFPredicate::OGT, CmpFPredicate::OGE,
                               CmpFPredicate::UNE},
                              compare.getPredicate());
  if (auto compare = dyn_cast<CmpIOp>(op))
    return !llvm::is_contained(
        {CmpIPredicate::ult, CmpIPredicate::ule, CmpIPredicate::ugt, CmpIPredicate::uge},
        compare.getPredicate());
  return isa<arith::ConstantOp, AddFOp, SubFOp, MulFOp, DivFOp, NegFOp, MaximumFOp, MinimumFOp,
             AddIOp, SubIOp, MulIOp, FloorDivSIOp, MaxSIOp, MinSIOp, AndIOp, OrIOp, XOrIOp, ShRUIOp,
             SelectOp, SIToFPOp, UIToFPOp, ExtUIOp, FPToSIOp, math::ExpOp, math::LogOp,
             math::SqrtOp, math::RsqrtOp, math::SinOp, math::CosOp, math::TanhOp, math::ErfOp,
             math::PowFOp, math::AbsFOp, math::ClampFOp, math::FloorOp>(op);
}

static LogicalResult verifyScalarOp(Operation &op) {
  if (!isSupportedScalarOp(op))
    return op.emitOpError() << "is not supported in the body of a 'weft.map'";
  Type type = op.getResult(0).getType();
  if (!type.isF32() && !type.isInteger(32) && !type.isInteger(1))
    return op.emitOpError() << "expected a result of type f32, i32 or i1, found " << type;
  return success();
}

static LogicalResult verifyTypes(Operation *op, StringRef subject, TypeRange found,
                                 TypeRange expected) {
  if (llvm::equal(found, expected))
    return success();
  return op->emitOpError() << "expected the body " << subject << " (" << expected << "), found ("
                           << found << ")";
}

static LogicalResult verifyBody(Operation *op, TypeRange arguments, TypeRange results) {
  Block &body = op->getRegion(0).front();
  auto yield = dyn_cast<YieldOp>(body.back());
  if (!yield)
    return op->emitOpError() << "expected the body to end with 'weft.yield', found '"
                             << body.back().getName() << "'";
  return success(succeeded(verifyTypes(op, "to take", body.getArgumentTypes(), arguments)) &&
                 succeeded(verifyTypes(op, "to yield", yield.getValues().getTypes(), results)));
}

LogicalResult MapOp::verifyRegions() {
  auto elements =
      llvm::map_to_vector(getInputs(), [](Value input) { return typeOf(input).getElementType(); });
  if (failed(verifyBody(*this, elements, getType().getElementType())))
    return failure();
  for (Operation &op : getBody()->without_terminator())
    if (failed(verifyScalarOp(op)))
      return failure();
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  for (Operation &op : *getBody())
    if (op.getDialect() != (*this)->getDialect())
      return op.emitOpError() << "is not supported in the body of a 'weft.kernel'";
  return verifyBody(*this, getOperandTypes(), getResultTypes());
}

LogicalResult PackOp::verify() {
  if (!getType().isPacked())
    return emitOpError() << "expected a result with panels, found " << getType();
  return hasExactly(*this, "the result", getType().getDims(), dimsOf(getInput()));
}

LogicalResult RescaleOp::verify() {
  return hasOnly(*this, "the factor", dimsOf(getFactor()), dimsOf(getSum()));
}

/// For an op that sums over the dimensions that its result lacks, and writes those of `written`.
static LogicalResult verifySum(Operation *op, ArrayRef<DimAttr> written = {}) {
  TensorType result = typeOf(op->getResult(0));
  Dims read = allDims(op->getOperands());
  const DimAttr *ragged = llvm::find_if(result.getDims(), std::mem_fn(&DimAttr::isPerExample));
  if (ragged == result.getDims().end())
    return hasOnly(op, "the result", result.getDims(), unite(read, written));
  if (!result.isBatched() && llvm::is_contained(read, DimAttr::getBatch(op->getContext())))
    return op->emitOpError() << "cannot combine examples along " << spell(*ragged)
                             << ", whose size differs between them";
  return hasOnly(op, "the result", withoutBatch(result.getDims()), unite(read, written));
}

LogicalResult ReduceOp::verify() {
  Type element = typeOf(getInput()).getElementType();
  if (getKind() == Reduction::Sum && element.isInteger(1))
    return emitOpError() << "expected elements of type f32 or i32 in a sum, found " << element;
  if (failed(hasElements(*this, "the result", getType(), element)))
    return failure();
  return verifySum(*this);
}

LogicalResult ContractOp::verify() {
  if (getFactors().size() < 2)
    return emitOpError() << "expected at least 2 factors, found " << getFactors().size();
  return verifySum(*this);
}

static LogicalResult verifyIndexed(Operation *op, StringRef subject, TensorType indexed,
                                   ArrayRef<DimAttr> dims, size_t indices) {
  if (indices != dims.size())
    return op->emitOpError() << "expected one index for each of " << spell(dims) << ", found "
                             << indices;
  for (DimAttr dim : dims) {
    if (dim.isBatch())
      return op->emitOpError() << "cannot index 'batch'";
    if (llvm::count(dims, dim) > 1)
      return op->emitOpError() << "indexes dimension " << spell(dim) << " twice";
  }
  return hasAll(op, subject, indexed.getDims(), dims);
}

LogicalResult GatherOp::verify() {
  TensorType source = typeOf(getSource());
  Dims dims = toDims(getDims());
  if (failed(verifyIndexed(*this, "the source", source, dims, getIndices().size())) ||
      failed(hasElements(*this, "the result", getType(), source.getElementType())))
    return failure();
  return hasExactly(*this, "the result", getType().getDims(),
                    unite(subtract(source.getDims(), dims), allDims(getIndices())));
}

LogicalResult ScatterAddOp::verify() {
  Dims dims = toDims(getDims());
  if (failed(verifyIndexed(*this, "the result", getType(), dims, getIndices().size())))
    return failure();
  return verifySum(*this, dims);
}

LogicalResult RenameOp::verify() {
  TensorType input = typeOf(getInput());
  ArrayRef<DimAttr> from = withoutBatch(input.getDims());
  ArrayRef<DimAttr> to = withoutBatch(getType().getDims());
  if (from.size() != to.size() || (input.isBatched() && !getType().isBatched()))
    return emitOpError() << "expected a name for each of " << spell(input.getDims()) << ", found "
                         << spell(getType().getDims());
  for (auto [before, after] : llvm::zip_equal(from, to))
    if (before.getSize() != after.getSize())
      return emitOpError() << "expected a dimension of the same size as " << spell(before)
                           << ", found " << spell(after);
  return hasElements(*this, "the result", getType(), input.getElementType());
}

static LogicalResult verifyTotalSize(JoinOp join, ArrayRef<DimAttr> parts) {
  DimAttr dim = join.getDim();
  if (!dim.isStatic() || !llvm::all_of(parts, std::mem_fn(&DimAttr::isStatic)))
    return success();
  int64_t total = 0;
  for (DimAttr part : parts)
    total += part.getSize();
  if (total == dim.getSize())
    return success();
  return join.emitOpError() << "expected parts that add up to " << spell(dim) << ", found "
                            << total;
}

LogicalResult JoinOp::verify() {
  Dims parts = toDims(getParts());
  if (parts.empty() || parts.size() != getPieces().size())
    return emitOpError() << "expected one piece for each of " << spell(parts)
                         << " and at least one, found " << getPieces().size();
  if (failed(hasAll(*this, "the result", getType().getDims(), getDim())))
    return failure();
  Dims others = subtract(getType().getDims(), getDim());
  for (auto [index, piece] : llvm::enumerate(getPieces())) {
    std::string subject = "piece " + std::to_string(index);
    if (failed(hasElements(*this, subject, typeOf(piece), getType().getElementType())) ||
        failed(hasOnly(*this, subject, dimsOf(piece), unite(others, parts[index]))))
      return failure();
  }
  return verifyTotalSize(*this, parts);
}

LogicalResult SoftmaxOp::verify() {
  if (failed(hasAll(*this, "the input", dimsOf(getInput()), getDim())))
    return failure();
  return hasExactly(*this, "the result", getType().getDims(), allDims(getOperands()));
}

LogicalResult RandomOp::verify() {
  return hasAll(*this, "the result", getType().getDims(), dimsOf(getKey()));
}

} // namespace weft
