#include "dialect/Fusion/Remarks.h"

#include "dialect/IR/SourceNames.h"

#include "llvm/Support/Path.h"

using namespace mlir;

namespace weft {

static StringRef explain(Obstacle obstacle) {
  switch (obstacle) {
  case Obstacle::Scheduled:
    return "the schedule stores it";
  case Obstacle::Attention:
    return "attention is a kernel of its own";
  case Obstacle::Renamed:
    return "it is read under other names for its dimensions";
  case Obstacle::Loop:
    return "one runs in each step of a loop, and the other does not";
  case Obstacle::Packed:
    return "it is packed into panels for a matmul";
  case Obstacle::ProductOperand:
    return "a matmul reads each element of its operands many times";
  case Obstacle::Gathered:
    return "an index may point outside the tile at hand";
  case Obstacle::Scatter:
    return "the gradient of a look-up adds into any row, so it runs alone";
  case Obstacle::Library:
    return "cuBLASLt computes that matmul, and nothing beside it";
  case Obstacle::Guard:
    return "what keeps hidden infinities and NaNs out of a result has kernels of its own";
  case Obstacle::WeightGradient:
    return "a matmul that sums over the batch runs alone";
  case Obstacle::ReducedAcrossTiles:
    return "a reduction over the tiled dimension is complete only after the last tile";
  case Obstacle::TwoProducts:
    return "each has a matmul, and a kernel holds one";
  case Obstacle::NotMaps:
    return "only elementwise work joins a matmul, and this reduces or indexes";
  case Obstacle::OtherShape:
    return "only work over the very dimensions of a matmul joins it";
  case Obstacle::OnlySummed:
    return "what is only reduced stays with its reduction";
  case Obstacle::SumTooLarge:
    return "a sum over all rows is too large to be shared among threads";
  case Obstacle::OtherTiles:
    return "they are cut into tiles along different dimensions";
  case Obstacle::PerExample:
    return "one goes example by example, which would slow the other";
  case Obstacle::TooManyOps:
    return "the kernel would have too many operations";
  case Obstacle::TooManyInputs:
    return "the kernel would have too many inputs";
  case Obstacle::KernelBetween:
    return "another kernel must run between them";
  case Obstacle::TooFar:
    return "they are far apart, and the tensor is small beside its reader's work";
  case Obstacle::NotTriedAgain:
    return "they did not fit when they were tried, and fusion tries once";
  }
  llvm_unreachable("every obstacle has a case");
}

static std::string stageAt(Location loc) {
  auto stage = loc->findInstanceOf<NameLoc>();
  return stage ? "'" + stage.getName().str() + "'" : "an op";
}

void remarkOn(const MissedFusion &missed) {
  Location writer = missed.tensor.getLoc(), reader = missed.reader->getLoc();
  InFlightDiagnostic remark = emitRemark(writer);
  remark << stageAt(writer) << " writes " << sourceName(withoutBatch(dimsOf(missed.tensor)))
         << " to memory for " << stageAt(reader);
  if (auto place = reader->findInstanceOf<FileLineColLoc>())
    remark << " at " << llvm::sys::path::filename(place.getFilename()) << ":" << place.getLine();
  remark << ": " << explain(missed.obstacle);
}

} // namespace weft
