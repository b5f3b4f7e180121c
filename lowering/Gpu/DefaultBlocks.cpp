#include "dialect/Fusion/Shapes.h"
#include "lowering/Gpu/BlockSchedule.h"
#include "lowering/Gpu/Library.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/Legality.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SCHEDULEGPUPASS
#include "lowering/Passes.h.inc"

namespace {

constexpr int64_t kBlockThreads = 256;
constexpr int64_t kBlockSide = 64, kBlockTerms = 32;
constexpr int64_t kStripQueries = 64;
constexpr int64_t kBlockElements = 4096;
/// What a size that is unknown until the call is taken to be.
constexpr int64_t kLikelySize = 512;
/// Of a sum over rows that has no other use for whole rows.
constexpr int64_t kSummedColumns = 256;
constexpr int64_t kTermsOfPart = 256;
/// A few blocks for each multiprocessor of a large GPU.
constexpr int64_t kBusyBlocks = 512;
constexpr int64_t kElementsOfParts = 1 << 22;

int64_t likelyElements(ArrayRef<DimAttr> dims) {
  int64_t elements = 1;
  for (DimAttr dim : dims)
    elements =
        std::min<int64_t>(elements * (dim.isStatic() ? dim.getSize() : kLikelySize), INT32_MAX);
  return std::max<int64_t>(elements, 1);
}

class BlockScheduler {
public:
  BlockScheduler(KernelOp kernel, int64_t mostInFlight, int64_t termsPerWord)
      : kernel(kernel), layout(RowLayout::of(kernel)), mostInFlight(mostInFlight),
        termsPerWord(termsPerWord) {}

  void run() {
    if (!libraryProductIn(*kernel.getBody()))
      chooseTiles();
    block.inFlight = std::min(block.inFlight, mostInFlight);
    schedule.applyTo(kernel);
    block.applyTo(kernel);
  }

private:
  void chooseTiles() {
    ContractOp last;
    for (ContractOp contract : kernel.getBody()->getOps<ContractOp>())
      if (std::optional<Product> product = Product::match(contract); product && product->row)
        shareOperands(last = contract);
    Operation *first = kernel.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    if (kernel.getStripAttr())
      scheduleAttention();
    else if (last)
      scheduleProduct(last);
    else if (auto scatter = dyn_cast_if_present<ScatterAddOp>(first);
             scatter && likelyElements(dimsOf(scatter)) > kLargestPartElements)
      scheduleLargeScatter(scatter);
    else if (first)
      schedulePlain(first);
    chooseParts();
  }

  /// Without the batch, unless it stands for the rows.
  Dims inTile(ArrayRef<DimAttr> dims) const {
    bool batchIsRows = !layout.isPerExample() && layout.getRows() && layout.getRows().isBatch();
    return Dims(batchIsRows ? dims : withoutBatch(dims));
  }

  void tile(DimAttr dim, int64_t size) {
    if ((!dim.isStatic() || dim.getSize() > size) && canTile(kernel, dim))
      schedule.tiles.push_back({dim, size});
  }

  /// Cuts `dims`, as far as their tiles share nothing, into blocks of about `budget` elements.
  void tileTogether(ArrayRef<DimAttr> dims, int64_t budget) {
    for (auto [index, dim] : llvm::enumerate(dims))
      if (canTileInParallel(kernel, dim))
        tile(dim, std::max<int64_t>(1, budget / likelyElements(dims.drop_front(index + 1))));
  }

  void shareOperands(ContractOp contract) {
    MatrixProduct product(contract);
    auto fit = [&](ArrayRef<DimAttr> side, int64_t usual) {
      return likelyElements(inTile(side)) <= usual / 2 ? usual / 2 : usual;
    };
    SharedTile{fit(product.rows, kBlockSide), fit(product.columns, kBlockSide),
               fit(product.terms, kBlockTerms * termsPerWord)}
        .applyTo(contract);
    block.inFlight = 16;
  }

  void scheduleProduct(ContractOp contract) {
    MatrixProduct product(contract);
    tileTogether(inTile(product.stack), 1);
    Dims rows = inTile(product.rows);
    tileTogether(rows, kBlockSide);
    // Logits that are summed over their rows too.
    if (rows.size() == 1 && !canTileInParallel(kernel, rows.front()))
      tile(rows.front(), kBlockSide);
    tileTogether(inTile(product.columns), kBlockSide);
    if (!layout.isPerExample() && llvm::is_contained(product.terms, layout.getRows()) &&
        partsThatPay() > 1)
      tile(layout.getRows(), kTermsOfPart);
  }

  void scheduleAttention() {
    DimAttr strip = kernel.getStripAttr();
    tileTogether(separateDims(kernel), 1);
    tile(strip, kStripQueries);
    // Its epilogues are long, and with more the registers spill.
    block.inFlight = std::min<int64_t>(block.inFlight, 8);
    schedule.band = findBand(kernel);
  }

  void scheduleLargeScatter(ScatterAddOp scatter) {
    tileTogether(inTile(subtract(iterationDims(scatter), reducedDims(scatter))), kBlockThreads);
    if (!typeOf(scatter).isBatched())
      block.owners = static_cast<int64_t>(llvm::bit_floor<uint64_t>(blocksWanted()));
  }

  void schedulePlain(Operation *first) {
    Dims widest = inTile(iterationDims(first));
    if (widest.empty())
      return;
    DimAttr leading =
        !layout.isPerExample() && layout.getRows() ? layout.getRows() : widest.front();
    for (Operation &op : kernel.getBody()->without_terminator())
      if (Dims dims = inTile(iterationDims(&op));
          likelyElements(subtract(dims, leading)) > likelyElements(subtract(widest, leading)))
        widest = dims;
    Dims rest = subtract(widest, leading);
    int64_t budget = kBlockElements;
    if (!canTileInParallel(kernel, leading) && !rest.empty() &&
        canTileInParallel(kernel, rest.front()))
      budget = kSummedColumns;
    int64_t rowElements = std::min(likelyElements(rest), budget);
    tile(leading, static_cast<int64_t>(llvm::bit_floor<uint64_t>(kBlockElements / rowElements)));
    tileTogether(rest, budget);
  }

  /// How many blocks each of the tiles that run in parallel would need, to fill a GPU.
  int64_t blocksWanted() const {
    int64_t blocks = kBusyBlocks;
    for (Tiling tile : schedule.tiles)
      if (canTileInParallel(kernel, tile.dim))
        blocks /= llvm::divideCeilSigned(likelyElements(tile.dim), tile.size);
    return std::max<int64_t>(blocks, 1);
  }

  int64_t partsThatPay() {
    int64_t parts = blocksWanted();
    for (Value result : kernel.getResults())
      if (!typeOf(result).isBatched())
        parts = std::min(parts, kElementsOfParts / likelyElements(dimsOf(result)));
    return parts;
  }

  void chooseParts() {
    auto isOwn = [](Value result) { return typeOf(result).isBatched(); };
    // Examples add into one result, or else the tiles of one axis do.
    int64_t shares = layout.isPerExample() ? kBusyBlocks / 8 : 1;
    for (Tiling tile : schedule.tiles)
      if (!layout.isPerExample() && !canTileInParallel(kernel, tile.dim))
        shares = tile.dim.isStatic() ? llvm::divideCeilSigned(tile.dim.getSize(), tile.size)
                                     : kBusyBlocks;
    if (block.owners == 1 && !llvm::all_of(kernel.getResults(), isOwn) &&
        (layout.getRows() || !layout.isPerExample()))
      schedule.parts = std::max<int64_t>(1, std::min(shares, partsThatPay()));
  }

  KernelOp kernel;
  RowLayout layout;
  int64_t mostInFlight, termsPerWord;
  Schedule schedule;
  BlockSchedule block{.threads = kBlockThreads, .inFlight = 4};
};

struct DefaultBlocks : impl::ScheduleGpuPassBase<DefaultBlocks> {
  using ScheduleGpuPassBase::ScheduleGpuPassBase;

  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      BlockScheduler(kernel, mostInFlight, bf16 ? 2 : 1).run();
  }
};

} // namespace
} // namespace weft
