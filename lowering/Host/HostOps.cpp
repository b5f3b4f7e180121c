#include "lowering/Host/HostOps.h"

#include "dialect/IR/Checks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace weft::host {

static void printDim(OpAsmPrinter &printer, Operation * /*op*/, DimAttr dim) {
  weft::printDim(printer, dim);
}

} // namespace weft::host

#include "lowering/Host/HostDialect.cpp.inc"
#include "lowering/Host/HostEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "lowering/Host/HostTypes.cpp.inc"

#define GET_OP_CLASSES
#include "lowering/Host/HostOps.cpp.inc"

namespace weft::host {

void HostDialect::initialize() {
  addTypes<BufferType>(); // NOLINT(clang-analyzer-core.StackAddressEscape)
  addOperations<
#define GET_OP_LIST
#include "lowering/Host/HostOps.cpp.inc"
      >();
}

void BindOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  setName(getBuffer(), (stringifyPort(getPort()) + Twine(getIndex())).str());
}

Value wholeOf(Value buffer) {
  auto view = buffer.getDefiningOp<ViewOp>();
  return view ? view.getWhole() : buffer;
}

AdvanceOp advanceOf(Operation *op) {
  auto loop = dyn_cast<scf::WhileOp>(op);
  return loop ? dyn_cast<AdvanceOp>(loop.getBeforeBody()->front()) : nullptr;
}

int loopDepthOf(Operation *op) {
  Operation *parent = op->getParentOp();
  return parent ? loopDepthOf(parent) + (advanceOf(parent) ? 1 : 0) : 0;
}

SmallVector<TensorType> tensorsOf(LaunchOp launch) {
  FunctionType signature = launch.getSignature();
  return llvm::map_to_vector(
      llvm::concat<const Type>(signature.getInputs(), signature.getResults()),
      llvm::CastTo<TensorType>);
}

LogicalResult LaunchOp::verify() {
  auto describes = [](TypeRange types, ValueRange buffers) {
    return types.size() == buffers.size() && llvm::all_of(types, llvm::IsaPred<TensorType>);
  };
  if (!describes(getSignature().getInputs(), getInputs()) ||
      !describes(getSignature().getResults(), getOutputs()))
    return emitOpError() << "expected a signature with a tensor for each buffer";
  for (TileAttr tile : getTiling().getTiles())
    if (!tile.getDim().isStatic() && !llvm::is_contained(getSizes(), tile.getDim()))
      return emitOpError() << "expected the tiled dimension " << checks::spell(tile.getDim())
                           << " in 'sizes'";
  if (ListingAttr listing = getListingAttr();
      listing && (listing.getInput() < 0 || listing.getInput() >= std::ssize(getInputs())))
    return emitOpError() << "has no input " << listing.getInput();
  for (int32_t output : llvm::concat<const int32_t>(getAccumulates(), getContinues(), getInParts()))
    if (output < 0 || output >= std::ssize(getOutputs()))
      return emitOpError() << "has no output " << output;
  return success();
}

LogicalResult NextStepOp::verify() {
  auto areBound = [](ValueRange buffers, Port port) {
    return llvm::all_of(buffers, [&](Value buffer) {
      auto bind = buffer.getDefiningOp<BindOp>();
      return bind && bind.getPort() == port;
    });
  };
  if (getNumOperands() % 2 == 0 || !areBound(getUntil(), Port::Output) ||
      !areBound(getOutputs(), Port::Output) || !areBound(getInputs(), Port::Input))
    return emitOpError() << "expected bound outputs, and a bound input for each that it feeds";
  return success();
}

} // namespace weft::host
