#include "lowering/Schedule/BlockSchedule.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace weft {

namespace {

std::optional<std::string> checkPowerOfTwo(StringRef what, int64_t value, int64_t least,
                                           int64_t most) {
  if (value >= least && value <= most && llvm::isPowerOf2_64(value))
    return std::nullopt;
  return llvm::formatv("{0} must be a power of two from {1} to {2}, not {3}", what, least, most,
                       value);
}

std::optional<std::string> checkSharedTile(SharedTile tile, int64_t threads) {
  for (auto [what, size] : {std::pair("a block's rows", tile.rows),
                            {"a block's columns", tile.columns},
                            {"the K elements in shared memory", tile.terms}})
    if (auto fault = checkPowerOfTwo(what, size, 16, 128))
      return fault;
  if (int64_t sums = tile.rows * tile.columns / threads; sums < 4 || sums > 32)
    return llvm::formatv("{0} by {1} results over {2} threads are not from 4 to 32 for each",
                         tile.rows, tile.columns, threads);
  if (std::min(tile.rows, tile.columns) * tile.terms < 2 * threads)
    return llvm::formatv("{0} K elements are too few for {1} threads to stage", tile.terms,
                         threads);
  // With their padding, either then takes at most 36 KiB.
  if (std::max(tile.rows * tile.columns, (tile.rows + tile.columns) * tile.terms) > 8192)
    return llvm::formatv("{0} by {1} results of {2} K elements do not fit in shared memory",
                         tile.rows, tile.columns, tile.terms);
  return std::nullopt;
}

} // namespace

std::optional<BlockSchedule> BlockSchedule::of(Operation *kernel) {
  auto attr = kernel->getAttrOfType<BlockAttr>(kBlockAttr);
  if (!attr)
    return std::nullopt;
  return BlockSchedule{.threads = attr.getThreads(),
                       .inFlight = attr.getInFlight(),
                       .owners = attr.getOwners(),
                       .keyBlock = attr.getKeyBlock(),
                       .rows = attr.getRows(),
                       .streamed = attr.getStreamed()};
}

void BlockSchedule::applyTo(Operation *kernel) const {
  kernel->setAttr(kBlockAttr, BlockAttr::get(kernel->getContext(), threads, inFlight, owners,
                                             keyBlock, rows, streamed));
}

std::optional<SharedTile> SharedTile::of(Operation *op) {
  std::optional<RegisterTile> registers = RegisterTile::of(op);
  if (!registers)
    return std::nullopt;
  return SharedTile{registers->rows, registers->columns, registers->terms};
}

void SharedTile::applyTo(Operation *contract) const {
  RegisterTile{.rows = rows, .columns = columns, .terms = terms}.applyTo(contract);
}

std::optional<std::string> findBlockFault(KernelOp kernel) {
  BlockSchedule block = BlockSchedule::of(kernel).value_or(BlockSchedule());
  if (auto fault = checkPowerOfTwo("the threads of a block", block.threads, kWarpThreads, 1024))
    return fault;
  if (auto fault = checkPowerOfTwo("the elements in flight", block.inFlight, 1, 32))
    return fault;
  if (auto fault = checkPowerOfTwo("the owners of a scatter", block.owners, 1, 4096))
    return fault;
  if (block.keyBlock > 0)
    if (auto fault = checkPowerOfTwo("a block of keys", block.keyBlock, kFragmentSide, 128))
      return fault;
  auto isScatter = [](Value result) { return result.getDefiningOp<ScatterAddOp>(); };
  if (block.owners > 1 &&
      !llvm::all_of(kernel.getBody()->getTerminator()->getOperands(), isScatter))
    return "only a scatter has owners";
  for (Operation &op : *kernel.getBody())
    if (std::optional<SharedTile> tile = SharedTile::of(&op))
      if (auto fault = checkSharedTile(*tile, block.threads))
        return fault;
  return std::nullopt;
}

MatrixProduct::MatrixProduct(ContractOp contract)
    : tall(contract.getOperand(0)), wide(contract.getOperand(1)) {
  ArrayRef<DimAttr> kept = dimsOf(contract);
  if (!kept.empty() && typeOf(tall).has(kept.back()))
    std::swap(tall, wide);
  rows = subtract(kept, dimsOf(wide));
  columns = subtract(kept, dimsOf(tall));
  stack = subtract(subtract(kept, rows), columns);
  terms = subtract(dimsOf(tall), kept);
}

} // namespace weft
