#include "lowering/Plan/Bottleneck.h"

#include "dialect/Fusion/RowGroups.h"
#include "dialect/IR/Stages.h"
#include "dialect/Transforms/AffineIndex.h"
#include "lowering/Schedule/Listing.h"
#include "lowering/Schedule/Names.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft {

static std::string whyNoMatmul(Operation *op) {
  if (!isa<ContractOp>(op) || op->getNumOperands() != 2 || Product::match(op))
    return "";
  ArrayRef<DimAttr> left = dimsOf(op->getOperand(0)), right = dimsOf(op->getOperand(1));
  Dims columns(withoutBatch(subtract(right, left)));
  if (columns.empty() || withoutBatch(subtract(left, right)).empty())
    return "its dot uses each element of an operand once, or elementwise, so it is no matmul";
  return llvm::formatv("its dot is too thin for a matmul, with '{0}' as its columns; 'layout' can "
                       "put another dimension last",
                       scheduleName(dimsOf(op->getResult(0)).back()));
}

static std::string whyStrided(Operation *op) {
  Dims loops(withoutBatch(iterationDims(op)));
  if (!isa<MapOp, ReduceOp>(op) || loops.empty())
    return "";
  for (Value operand : op->getOperands())
    if (!operand.getDefiningOp() && typeOf(operand).has(loops.back()) &&
        dimsOf(operand).back() != loops.back())
      return llvm::formatv("it reads {0} along '{1}', whose elements lie apart; 'layout' can put "
                           "that last",
                           spellDims(dimsOf(operand)), scheduleName(loops.back()));
  return "";
}

static std::string whyScalar(Operation *op) {
  if (isa<ScatterAddOp>(op))
    return "it scatters, which clears its result and adds to one place after another";
  auto gather = dyn_cast<GatherOp>(op);
  if (gather && llvm::is_contained(gather.getDims(), dimsOf(gather.getSource()).back()) &&
      !llvm::all_of(gather.getIndices(), dependsOnPositionsAlone))
    return "it gathers single elements, at positions that the data gives";
  return "";
}

static std::string whyUncounted(Operation *op) {
  std::string reason;
  op->walk([&](Operation *scalar) {
    if (isa<math::MathDialect>(scalar->getDialect()) &&
        !isa<math::AbsFOp, math::ClampFOp, math::FloorOp>(scalar))
      reason =
          llvm::formatv("it computes '{0}' for each element, which the roofline does not count",
                        scalar->getName().stripDialect());
  });
  return reason;
}

std::string describeBottleneck(KernelOp kernel) {
  if (RowGroups::of(kernel) && !Listing::of(kernel))
    return "its tiles hold several groups, so it multiplies each row by the weights of all";
  for (auto *explain : {whyNoMatmul, whyStrided, whyScalar, whyUncounted})
    for (Operation &op : kernel.getBody()->without_terminator())
      if (std::string reason = explain(&op); !reason.empty())
        return reason;
  if (Product::lastIn(*kernel.getBody()))
    return "its matmul has too few rows, columns or K elements to fill its register tiles";
  return "";
}

} // namespace weft
