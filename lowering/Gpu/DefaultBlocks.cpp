#include "dialect/Fusion/Shapes.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Stream.h"
#include "lowering/Schedule/Tiles.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SCHEDULEGPUPASS
#include "lowering/Passes.h.inc"

namespace {

constexpr int64_t kBlockThreads = 256;
constexpr int64_t kBlockSide = 64, kBlockTerms = 32;
constexpr int64_t kStripQueries = 64;
/// Four warps, each with 16 whole rows of a block of scores.
constexpr int64_t kAttentionThreads = 128;
/// Of a thread's 255, for its share of the scores and of the sums. Operands that are not bf16
/// take twice as many on their way to a matmul, and leave fewer.
constexpr int64_t kMatrixRegistersBesideBf16 = 144, kMatrixRegisters = 88;
/// Of those, for the loop over the heads that share their keys.
constexpr int64_t kRegistersOfGroup = 24;
/// About so many matrices of scores are in shared memory at once, with so much after each row.
constexpr int64_t kScoreMatrices = 2, kPaddingWords = 4;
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
  BlockScheduler(KernelOp kernel, const ScheduleGpuPassOptions &device)
      : kernel(kernel), layout(RowLayout::of(kernel)), device(device),
        termsPerWord(device.bf16 ? 2 : 1) {}

  void run() {
    if (kernel.getKind() != KernelKind::Library)
      chooseTiles();
    block.inFlight = std::min(block.inFlight, device.mostInFlight);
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
    KernelKind kind = *kernel.getKind();
    if (kind == KernelKind::Attention)
      scheduleAttention();
    // With a single row, threads have no operand to share.
    else if ((kind == KernelKind::Matmul || kind == KernelKind::MatmulRows) && last)
      scheduleProduct(last);
    else if (kind == KernelKind::Scatter &&
             likelyElements(dimsOf(first->getResult(0))) > kLargestPartElements)
      scheduleLargeScatter(cast<ScatterAddOp>(first));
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
    int64_t queries = kStripQueries;
    if (std::optional<Stream> stream = llvm::expectedToOptional(Stream::overKeys(kernel))) {
      block.threads = kAttentionThreads;
      std::tie(queries, block.keyBlock) = largestStep(*stream);
    }
    tile(strip, queries);
    // Its epilogues are long, and with more the registers spill.
    block.inFlight = std::min<int64_t>(block.inFlight, 4);
    schedule.band = findBand(kernel);
  }

  /// The most queries and keys whose matrices all stay in shared memory and registers. If none do,
  /// the matmuls take their operands piece by piece.
  std::pair<int64_t, int64_t> largestStep(const Stream &stream) const {
    for (int64_t queries = device.attentionSide; queries >= kFragmentSide; queries /= 2)
      for (int64_t keys : {queries, queries / 2, queries / 4})
        if (keys >= kFragmentSide && fits(stream, queries, keys))
          return {queries, keys};
    return {2 * kFragmentSide, 2 * kFragmentSide};
  }

  bool fits(const Stream &stream, int64_t queries, int64_t keys) const {
    Dims looped = unite(unite(weightDimsOf(kernel), stream.bands), stream.dim);
    auto widthOf = [&](Value matrix) {
      return llvm::alignTo(likelyElements(subtract(withoutBatch(dimsOf(matrix)), looped)),
                           kFragmentSide);
    };
    llvm::SetVector<Value> inputs;
    int64_t scores = 0, ofQueries = 0, ofKeys = 0;
    bool sumsOverHeads = false;
    for (ContractOp contract : KernelOp(kernel).getBody()->getOps<ContractOp>()) {
      inputs.insert_range(
          llvm::make_filter_range(contract.getFactors(), llvm::IsaPred<BlockArgument>));
      if (stream.phaseOf(contract) == Stream::Phase::Total)
        ofQueries += static_cast<int64_t>(widthOf(contract));
      else if (!typeOf(contract).has(stream.rows) && typeOf(contract).has(stream.dim))
        ofKeys += static_cast<int64_t>(widthOf(contract));
      else if (typeOf(contract).has(stream.rows))
        scores += keys;
      sumsOverHeads |= typeOf(contract).has(stream.dim) && !typeOf(contract).has(stream.rows) &&
                       withoutBatch(reducedDims(contract)).size() > 1;
    }
    // A bias that is looked up for each pair is a matrix of scores too.
    for (GatherOp gather : KernelOp(kernel).getBody()->getOps<GatherOp>())
      if (isa<BlockArgument>(gather.getSource()) && typeOf(gather).has(stream.rows) &&
          typeOf(gather).has(stream.dim) && !typeOf(gather.getSource()).has(stream.rows))
        scores += keys;
    // A backward kernel becomes two, and in the second the keys stay and the queries pass.
    int64_t words = kScoreMatrices * queries * (keys + kPaddingWords);
    for (Value input : inputs)
      words += (ofKeys > 0                       ? (queries + keys) / 2
                : typeOf(input).has(stream.rows) ? queries
                                                 : keys) *
               (static_cast<int64_t>(widthOf(input)) / termsPerWord + kPaddingWords);
    int64_t registers = queries * (std::max(ofQueries, ofKeys) + scores) / kAttentionThreads +
                        (sumsOverHeads ? kRegistersOfGroup : 0);
    return words * int64_t{sizeof(float)} <= device.sharedBytes &&
           registers <= (device.bf16 ? kMatrixRegistersBesideBf16 : kMatrixRegisters);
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
    if (whyNotTile(kernel, leading).empty())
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
  ScheduleGpuPassOptions device;
  int64_t termsPerWord;
  Schedule schedule;
  BlockSchedule block{.threads = kBlockThreads, .inFlight = 4};
};

struct DefaultBlocks : impl::ScheduleGpuPassBase<DefaultBlocks> {
  using ScheduleGpuPassBase::ScheduleGpuPassBase;

  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (failed(checkKind(kernel)))
        signalPassFailure();
      else
        BlockScheduler(kernel, {mostInFlight, bf16, attentionSide, sharedBytes}).run();
    }
  }
};

} // namespace
} // namespace weft
