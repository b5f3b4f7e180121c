#include "dialect/IR/Checks.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Interfaces/BackwardPass.h"
#include "dialect/Interfaces/Reference.h"

using namespace mlir;
using namespace weft::checks;
using namespace weft::interpreter;

namespace weft {

Value skipRenames(Value value) {
  while (auto rename = value.getDefiningOp<RenameOp>())
    value = rename.getInput();
  return value;
}

bool RenameOp::regroups() {
  ArrayRef<DimAttr> from = dimsOf(getInput()), to = dimsOf(*this);
  return !from.empty() && from.size() == to.size() &&
         ((from[0].isBatch() && to[0].isExamples()) || (from[0].isExamples() && to[0].isBatch()));
}

LogicalResult RenameOp::verify() {
  TensorType input = typeOf(getInput());
  ArrayRef<DimAttr> from = withoutBatch(input.getDims().drop_front(regroups()));
  ArrayRef<DimAttr> to = withoutBatch(getType().getDims().drop_front(regroups()));
  if (from.size() != to.size() || (input.isBatched() && !getType().isBatched() && !regroups()))
    return emitOpError() << "expected a name for each of " << spell(input.getDims()) << ", found "
                         << spell(getType().getDims());
  for (auto [before, after] : llvm::zip_equal(from, to))
    if (before.getSize() != after.getSize())
      return emitOpError() << "expected a dimension of the same size as " << spell(before)
                           << ", found " << spell(after);
  return hasElements(*this, "the result", getType(), input.getElementType());
}

bool RenameOp::movesAlong(DimAttr dim) {
  return getInput().getDefiningOp() &&
         llvm::any_of(llvm::zip(dimsOf(getInput()), getType().getDims()), [&](auto pair) {
           return std::get<0>(pair) == dim && std::get<1>(pair) != dim;
         });
}

/// It pairs dimensions by position, so no other layout will do.
bool RenameOp::isBlockwise(DimAttr /*dim*/) { return false; }

void RenameOp::evaluate(const Evaluation &e) {
  View input = e.view(getInput());
  View result = e.view(getResult());
  if (regroups()) {
    View &shared = getType().isBatched() ? input : result;
    shared = shared.at(shared.dims.front(), e.example.getIndex());
  }
  for (auto [from, to] : llvm::zip_equal(input.dims, result.dims))
    if (e.example.size(from) != e.example.size(to))
      e.fail("cannot rename '{0}', of size {1}, to '{2}', of size {3}", from.getName(),
             e.example.size(from), to.getName(), e.example.size(to));
  std::copy_n(input.data, e.example.count(input.dims), result.data);
}

std::optional<Interval> RenameOp::inferRange(ArrayRef<Interval> operands) { return operands[0]; }

Value RenameOp::buildGradient(TensorBuilder &t, unsigned /*operand*/, const Cotangent &result,
                              const BackwardPass & /*pass*/) {
  return t.create<RenameOp>(getInput().getType(), result.gradient);
}

OpFoldResult RenameOp::fold(FoldAdaptor /*adaptor*/) {
  Value source = skipRenames(getInput());
  if (source.getType() == getType())
    return source;
  if (source == getInput())
    return {};
  getInputMutable().assign(source);
  return getResult();
}

LogicalResult RenameOp::canonicalize(RenameOp op, PatternRewriter &rewriter) {
  Operation *source = op.getInput().getDefiningOp();
  if (!isa_and_present<IotaOp, ConstantOp>(source) || op.regroups())
    return rewriter.notifyMatchFailure(op, "its input cannot be made under other names");
  rewriter.replaceOp(op, TensorBuilder(rewriter, op).cloneWith(source, {}, dimsOf(op)));
  return success();
}

} // namespace weft
