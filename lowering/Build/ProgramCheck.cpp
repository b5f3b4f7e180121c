#include "lowering/Build/ProgramCheck.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Build/Progress.h"
#include "lowering/Schedule/Apply.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Names.h"
#include "lowering/Schedule/Tiles.h"

using namespace mlir;

namespace weft {

namespace {

/// Whether the passes after `prepared` take `op`.
bool isLowered(Operation *op) {
  if (isa<ContractOp>(op))
    return op->getNumOperands() == 2;
  return isa<LoadOp, StoreOp, ConstantOp, LiteralOp, IotaOp, SizeOp, MapOp, ReduceOp, GatherOp,
             ScatterAddOp, RenameOp, KernelOp, PackOp, QuantizeOp, RunningMaxOp, RescaleOp,
             SubsetOp, LoopOp, EndLoopOp>(op);
}

LogicalResult checkEach(auto &&range, auto check) {
  return success(llvm::all_of(range, [&](auto &&element) { return succeeded(check(element)); }));
}

class ProgramChecker {
public:
  ProgramChecker(ModuleOp module, bool isPrepared, const Target *target)
      : target(target), isBatched(hasRun(module, kBatch)), isPrepared(isPrepared),
        isFused(hasRun(module, kFuse)), writesInPlace(hasRun(module, kCopyResults)),
        isScheduled(hasRun(module, kApplyKernels)) {
    for (DimOp op : module.getOps<DimOp>())
      declared[op.getDim().getName()] = op.getDim();
  }

  LogicalResult checkDeclaration(Operation &op) {
    if (auto global = dyn_cast<GlobalOp>(op))
      return checkType(op.getLoc(), global.getType());
    if (auto function = dyn_cast<func::FuncOp>(op))
      return checkFunction(function);
    if (isa<DimOp>(op))
      return success();
    return op.emitOpError("cannot stand here: a program holds dimensions, globals and functions");
  }

private:
  LogicalResult checkDim(Location loc, DimAttr dim) const {
    if (dim.isBatch())
      return isBatched ? success()
                       : emitError(loc) << "a tensor has 'batch', but the module's '" << kPassesAttr
                                        << "' does not list '" << kBatch << "'";
    DimAttr declaration = declared.lookup(dim.getBaseName());
    if (!declaration)
      return emitError(loc) << "no 'weft.dim' declares '" << dim.getBaseName() << "'";
    if (declaration.getSize() != dim.getSize())
      return emitError(loc) << "found " << dim << ", but it is declared as " << declaration;
    return success();
  }

  LogicalResult checkType(Location loc, Type type) {
    if (!checked.insert(type).second)
      return success();
    auto tensor = dyn_cast<TensorType>(type);
    if (!tensor)
      return emitError(loc) << "expected a '!weft.tensor', found " << type;
    if (isBatched && !tensor.isBatched() &&
        llvm::any_of(tensor.getDims(), std::mem_fn(&DimAttr::isPerExample)))
      return emitError(loc) << "after '" << kBatch << "', a tensor with a per-example dimension "
                            << "starts with 'batch', unlike " << type;
    return checkEach(tensor.getDims(), [&](DimAttr dim) { return checkDim(loc, dim); });
  }

  LogicalResult checkTypes(Location loc, TypeRange types) {
    return checkEach(types, [&](Type type) { return checkType(loc, type); });
  }

  LogicalResult checkFunction(func::FuncOp function) {
    if (!function.getBody().hasOneBlock())
      return function.emitOpError("needs a body of one block");
    if (failed(checkTypes(function.getLoc(), function.getArgumentTypes())) ||
        failed(checkBlock(function.front())))
      return failure();
    return writesInPlace ? checkDestinations(function) : success();
  }

  LogicalResult checkBlock(Block &block) {
    return checkEach(block.without_terminator(), [&](Operation &op) { return checkOp(&op); });
  }

  LogicalResult checkOp(Operation *op) {
    if (!isa_and_present<WeftDialect>(op->getDialect()))
      return op->emitOpError("cannot stand here: a function holds only 'weft' ops, and scalar "
                             "arithmetic goes in a 'weft.map'");
    if (isPrepared && !isLowered(op))
      return op->emitOpError("must be expanded before the stage 'prepared'; add it to earlier IR");
    if (isFused && isa<func::FuncOp>(op->getParentOp()) &&
        !isa<LoadOp, StoreOp, LiteralOp, RenameOp, KernelOp, SubsetOp, LoopOp, EndLoopOp>(op))
      return op->emitOpError() << "must be in a 'weft.kernel' after '" << kFuse << "'";
    if (failed(checkTypes(op->getLoc(), op->getResultTypes())))
      return failure();
    if (auto size = dyn_cast<SizeOp>(op))
      return checkDim(op->getLoc(), size.getDim());
    auto kernel = dyn_cast<KernelOp>(op);
    if (!kernel)
      return success();
    if (failed(checkBlock(*kernel.getBody())))
      return failure();
    std::string fault = isScheduled && target ? whyIllegal(kernel) : "";
    return fault.empty() ? success() : op->emitOpError() << "has an illegal schedule: " << fault;
  }

  /// Kernels write results and globals where they lie, so nothing else would.
  LogicalResult checkDestinations(func::FuncOp function) const {
    DenseSet<Value> written;
    return checkEach(function.front(), [&](Operation &op) -> LogicalResult {
      if (!isa<StoreOp, func::ReturnOp>(op))
        return success();
      for (Value value : llvm::map_range(op.getOperands(), skipRenames))
        if (!value.getDefiningOp<KernelOp>() || !written.insert(value).second)
          return op.emitOpError() << "takes, after '" << kCopyResults
                                  << "', only kernels' results that have no other destination";
      return success();
    });
  }

  std::string whyIllegal(KernelOp kernel) const {
    // Streaming has rewritten the kernel that the schedule was legal for.
    if (std::optional<BlockSchedule> block = BlockSchedule::of(kernel); block && block->streamed)
      return "";
    Schedule schedule = Schedule::of(kernel);
    for (auto [dim, size] : schedule.tiles) {
      if (!llvm::is_contained(loopDims(kernel), dim))
        return "it has no loop over '" + dim.getName().str() + "'";
      if (std::string fault = whyNotTile(kernel, dim); !fault.empty())
        return fault;
      if (int64_t step = tileStep(kernel, dim, limitsOf(*target).pairs);
          size < 1 || size % step != 0)
        return llvm::formatv("a tile of '{0}' must be a positive multiple of {1}, not {2}",
                             dim.getName(), step, size);
    }
    if (std::string fault = schedule.parts == 1 ? "" : whyNotParts(kernel, schedule);
        !fault.empty())
      return fault;
    return target->isGpu() ? findBlockFault(kernel).value_or("") : "";
  }

  const Target *target;
  bool isBatched, isPrepared, isFused, writesInPlace, isScheduled;
  llvm::StringMap<DimAttr> declared;
  DenseSet<Type> checked;
};

} // namespace

LogicalResult checkProgram(ModuleOp module, bool isPrepared, const Target *target) {
  ProgramChecker checker(module, isPrepared, target);
  return checkEach(module, [&](Operation &op) { return checker.checkDeclaration(op); });
}

} // namespace weft
