#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/RowGroups.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Schedule.h"
#include "lowering/Schedule/SharedRows.h"
#include "lowering/Schedule/Tiles.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SCHEDULEPASS
#include "lowering/Passes.h.inc"

namespace {

constexpr int64_t kElementBytes = 4;
/// Elements of the largest tensor in one tile of a plain kernel: about a first-level cache.
constexpr int64_t kPlainTileElements = 8192;
constexpr int64_t kMostRegisterRows = 12, kEvenRows = 8;
constexpr int64_t kMostSharedRows = 6, kTileOfSharedRows = 24;
constexpr int64_t kProductRows = 96;
/// For weights that come from memory in every call, or in K blocks.
constexpr int64_t kTallProductRows = 144;
constexpr int64_t kFewestProductColumns = 64, kMostProductColumns = 256;
/// A cache with no room for wide tiles gets deep ones, which add to their results less often.
constexpr int64_t kDeepTerms = 256, kDeepTermsOfNarrowTile = 768;
/// Room for a tile of the fewest columns. What a small cache cannot keep stays in the shared one.
constexpr int64_t kLeastPrefetchKib = 256;
/// A weight gradient packs both operands in each tile, so its tiles are large and square.
constexpr int64_t kGradientRows = 128;
constexpr int64_t kGradientColumns = 256;
constexpr int64_t kGradientTerms = 128;
/// Where each row has more, as a long fixed sequence does, packing many would outgrow any scratch.
constexpr int64_t kMostTermsOfRow = 4096;
/// A weight with this many tiles can do with half as many, if those fit the cache.
constexpr int64_t kManyGradientTiles = 8;
constexpr int64_t kStripRows = 48, kAttentionTerms = 128, kBackwardKeys = 1152;
/// The pixels in a tile of a convolution, at most, and in one whose patches are scattered.
constexpr int64_t kConvolutionRows = 200, kScatteredRows = 56, kScatteredColumns = 64;
/// Memory is fastest when read at several places at once. More panels would leave too few tiles.
constexpr int64_t kPanelsOfOneRow = 4, kFewestTilesOfTurn = 4;
/// Fewer elements of each key would be too few cache lines for memory to deliver quickly.
constexpr int64_t kShortestRunOfCache = 192;
/// Each has a logit for every word in scratch memory.
constexpr int64_t kLogitRows = 24;
constexpr int64_t kSummedParts = 16, kGradientParts = 4;
/// A partial sum adds its tiles one after another, and the rounding grows with their number.
constexpr int64_t kTilesOfPart = 64;

class Scheduler {
public:
  Scheduler(KernelOp kernel, Machine machine)
      : kernel(kernel), machine(machine), layout(RowLayout::of(kernel)),
        groups(RowGroups::of(kernel)),
        isTurn(isDecodeStep(kernel->getParentOfType<func::FuncOp>())) {}

  void run() {
    KernelKind kind = *kernel.getKind();
    std::optional<Product> last;
    for (Operation &op : *kernel.getBody()) {
      if (std::optional<Product> product = Product::match(&op)) {
        product->row = rowsOf(*product);
        RegisterTile registers = registerTile(*product);
        registers.byPanels =
            kind == KernelKind::Attention
                ? typeOf(product->wide->get()).isPacked()
                : product->sumsOverBatch() || (kind == KernelKind::MatmulRows && !groups);
        if (canSumInStretches(*product))
          registers.stretch = kAttentionTerms;
        if (isTurn && !typeOf(product->wide->get()).isPacked() &&
            mayHaveOneRow(*product, registers.row))
          registers.oneRowPanels = 1;
        registers.applyTo(&op);
        last = product;
      }
    }
    Operation *first = kernel.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    switch (kind) {
    case KernelKind::Attention:
      scheduleAttention();
      break;
    case KernelKind::Pack:
      schedulePack(typeOf(first->getResult(0)));
      break;
    case KernelKind::Matmul:
      scheduleProduct(*last);
      break;
    case KernelKind::MatmulRows:
      if (groups)
        scheduleProduct(*last);
      else if (Hints::of(last->wide->getOwner()).fuse == FuseHint::Input)
        tile(layout.getRows(), kProductRows);
      else
        tile(last->row, kLogitRows);
      break;
    case KernelKind::Library:
    case KernelKind::Scatter:
    case KernelKind::Plain:
      if (last && kind == KernelKind::Scatter)
        scheduleScatteredProduct(*last);
      else if (first)
        schedulePlain(first);
    }
    // A decode step's weights come in long runs, and it has no arithmetic to hide them behind.
    if (last && (!isTurn || kernel.getStripAttr() || last->isInteger()))
      schedule.prefetchKib = std::max(machine.cacheBytes / 3 / 1024, kLeastPrefetchKib);
    schedule.parts = countParts(last && last->sumsOverBatch());
    schedule.applyTo(kernel);
  }

private:
  /// The dimension that gives the rows of a matmul's register tile.
  DimAttr rowsOf(const Product &product) const {
    Dims own = subtract(dimsOf(product.tall->get()), dimsOf(product.wide->get()));
    if (groups && !product.sumsOverBatch())
      return groups->rows;
    if (!groups && KernelOp(kernel).getKind() != KernelKind::Scatter)
      return product.row;
    own = subtract(withoutBatch(own), groups ? groups->group : DimAttr());
    std::ranges::reverse(own);
    auto elements = [](DimAttr dim) { return nominalElements(dim); };
    return own.empty() ? product.row : *std::ranges::max_element(own, {}, elements);
  }

  RegisterTile registerTile(const Product &product) const {
    TensorType wide = typeOf(product.wide->get());
    int64_t columns = wide.isPacked() ? wide.getPanelWidth()
                                      : product.panelWidth(machine.lanes, machine.panelVectors());
    if (!product.row)
      return {.rows = 1, .columns = columns, .row = nullptr};
    int64_t rows = std::min(kMostRegisterRows, machine.accumulators() * machine.lanes / columns);
    // These rows are packed, or are those of a query block, and then a power of two leaves no tail.
    if (rows > kEvenRows && (product.sumsOverBatch() || KernelOp(kernel).getStripAttr()))
      rows = kEvenRows;
    if (KernelOp(kernel).getBlocks() && product.row == KernelOp(kernel).getKeysAttr())
      rows = llvm::bit_floor<uint64_t>(rows);
    if (product.row.isStatic())
      rows = std::min(rows, product.row.getSize());
    return {.rows = rows, .columns = columns, .row = product.row};
  }

  static bool readsView(const Product &product) {
    return isView(product.tall->get().getDefiningOp()) && !product.sumsOverBatch();
  }

  /// A tile that quantises along `dim` takes whole blocks, in whole panels.
  int64_t blockStep(DimAttr dim) const {
    auto isQuantizedAlong = [&](Value result) {
      return llvm::is_contained(typeOf(result).getQuantizedDims(), dim);
    };
    return llvm::any_of(kernel->getResults(), isQuantizedAlong)
               ? tileStep(kernel, dim, /*pairs=*/false)
               : 1;
  }

  /// The batch is a dimension of the grid only where it stands for the rows.
  void tile(DimAttr dim, int64_t size) {
    size = static_cast<int64_t>(llvm::alignTo(size, blockStep(dim)));
    bool isWhole = dim.isStatic() && dim.getSize() <= size;
    bool isOutside = dim.isBatch() && (layout.isPerExample() || layout.getRows() != dim);
    if (!isWhole && !isOutside && canTile(kernel, dim))
      schedule.tiles.push_back({dim, size});
  }

  /// Cuts `dims` into blocks of about `budget` elements, the last in whole panels.
  void tileBlock(ArrayRef<DimAttr> dims, int64_t budget, int64_t panel) {
    for (auto [index, dim] : llvm::enumerate(dims)) {
      int64_t step = index + 1 == dims.size() ? panel : 1;
      int64_t size = budget / nominalElements(dims.drop_front(index + 1));
      tile(dim, std::max(step, size / step * step));
    }
  }

  /// As inference does, which may well have a single row.
  bool readsPreparedWeights(const Product &product) const {
    auto input = dyn_cast<BlockArgument>(product.wide->get());
    return input && product.row && !product.row.isStatic() &&
           kernel->getOperand(input.getArgNumber()).getDefiningOp<LoadOp>();
  }

  /// Once its other dimensions are cut. The tiles are few, so they are equal and come in pairs.
  int64_t gradientRows(Value gradient, const RegisterTile &registers) const {
    constexpr int64_t kTile = kGradientRows * kGradientColumns;
    bool doubles = nominalElements(dimsOf(gradient)) >= kManyGradientTiles * kTile &&
                   8 * kTile * kElementBytes <= machine.cacheBytes;
    int64_t most = kGradientRows * (doubles ? 2 : 1), rows = nominalElements(registers.row);
    if (!registers.row.isStatic())
      return llvm::alignTo(most, registers.rows);
    int64_t cuts = llvm::divideCeilSigned(rows, most), tiles = cuts;
    for (Tiling tiling : schedule.tiles)
      tiles *= llvm::divideCeilSigned(nominalElements(tiling.dim), tiling.size);
    if (tiles > 1 && tiles % 2 != 0)
      ++cuts;
    return llvm::alignTo(llvm::divideCeilSigned(rows, std::max<int64_t>(cuts, 1)), registers.rows);
  }

  void scheduleProduct(const Product &product) {
    Operation *contract = product.wide->getOwner();
    ArrayRef<DimAttr> kept = dimsOf(contract->getResult(0));
    Dims columns =
        subtract(kept, unite(dimsOf(product.tall->get()), DimAttr::getBatch(kernel.getContext())));
    Dims others = subtract(kept, unite(columns, product.row));
    if (groups) {
      schedule.tiles.push_back({groups->group, 1});
      columns = subtract(columns, groups->group);
      others = subtract(others, unite(groups->innerDims(), groups->group));
    }
    // A short row dimension leaves room for several positions of another that shares `wide`.
    int64_t room = product.row ? kProductRows / nominalElements(product.row) : 1;
    if (readsView(product) && product.row)
      tileImage(product, others, kConvolutionRows);
    else
      for (DimAttr dim : others)
        tile(dim, typeOf(product.wide->get()).has(dim) || room < 2 ? 1 : std::exchange(room, 1));

    if (product.isInteger())
      tileIntegerProduct(product, columns);
    else if (product.packsInEachTile())
      tilePackingProduct(product, columns);
    else if (readsPreparedWeights(product) && isTurn)
      tileProductOfTurn(product, columns);
    else
      tilePackedProduct(product, columns);
  }

  /// Up to `pixels` of one image: whole lines, so many that the register tiles waste the least.
  void tileImage(const Product &product, ArrayRef<DimAttr> others, int64_t pixels) {
    Dims own = subtract(withoutBatch(others), dimsOf(product.wide->get()));
    int64_t line = nominalElements(product.row), rows = registerTile(product).rows;
    for (DimAttr dim : others) {
      int64_t lines = !own.empty() && dim == own.back() ? nominalElements(dim) : 1;
      auto computed = [&](int64_t size) {
        return lines / size * llvm::alignTo(size * line, rows) +
               llvm::alignTo(lines % size * line, rows);
      };
      int64_t most = std::clamp<int64_t>(pixels / line, 1, lines);
      auto sizes =
          llvm::to_vector(llvm::reverse(llvm::seq_inclusive<int64_t>((most + 1) / 2, most)));
      tile(dim, *std::ranges::min_element(sizes, {}, computed));
    }
  }

  /// The gradient of a strided convolution. The patches of one tile stay in the cache.
  void scheduleScatteredProduct(const Product &product) {
    Operation *contract = product.wide->getOwner();
    Dims others = intersect(dimsOf(contract->getResult(0)), dimsOf(product.tall->get()));
    if (product.row) {
      tileImage(product, subtract(others, product.row), kScatteredRows);
      tile(product.row, kScatteredRows);
    }
    tile(product.column, llvm::alignTo(kScatteredColumns, registerTile(product).columns));
  }

  /// The columns of a block of the RHS that takes one `share`th of the core's cache.
  int64_t columnsInCache(int64_t share, int64_t terms) const {
    return std::min(machine.cacheBytes / share / kElementBytes / terms, kMostProductColumns);
  }

  void tilePackingProduct(const Product &product, ArrayRef<DimAttr> columns) {
    RegisterTile registers = registerTile(product);
    Value result = product.wide->getOwner()->getResult(0);
    tileBlock(columns, llvm::alignTo(kGradientColumns, registers.columns), registers.columns);
    if (product.row)
      tile(product.row, product.sumsOverBatch() ? gradientRows(result, registers) : kProductRows);
    if (!product.sumsOverBatch() || layout.isPerExample())
      return;
    Dims inner =
        subtract(product.summed, unite({layout.getRows()}, DimAttr::getBatch(kernel.getContext())));
    // An example of a fixed shape, such as an image, has many K elements of its own.
    int64_t most = layout.getRows().isBatch() ? 2 * kGradientTerms : kMostTermsOfRow;
    int64_t terms = groups ? 1 : nominalElements(inner);
    tile(layout.getRows(), layout.getRows().isBatch() || terms > most
                               ? std::clamp<int64_t>(most / terms, 1, kGradientTerms)
                               : kGradientTerms);
    if (terms > most)
      tileBlock(inner, most, /*panel=*/2);
  }

  /// As many of `wanted` as the registers hold.
  int64_t oneRowPanels(const RegisterTile &registers, int64_t wanted) const {
    int64_t held = machine.accumulators() * machine.lanes / registers.columns;
    return std::max<int64_t>(std::min({wanted, held, kPanelsOfOneRow}), 1);
  }

  /// It is bound by reading the weights, so a tile has all the panels that one row sums at once.
  void tileProductOfTurn(const Product &product, ArrayRef<DimAttr> columns) {
    RegisterTile registers = registerTile(product);
    int64_t panels = llvm::divideCeilSigned(nominalElements(columns), registers.columns);
    registers.oneRowPanels =
        oneRowPanels(registers, llvm::divideCeilSigned(panels, kFewestTilesOfTurn));
    registers.streams = machine.streamsOfPanel;
    int64_t together = registers.oneRowPanels * registers.columns;
    // If they do not fit the cache together, one does, and more rows repay reading it.
    registers.byPanels =
        machine.cacheBytes / 2 < together * nominalElements(product.summed) * kElementBytes;
    registers.applyTo(product.wide->getOwner());
    tileBlock(columns, together, registers.columns);
    tile(product.row, kProductRows * (registers.byPanels ? 2 : 1));
  }

  /// One tiling serves a single row and many, so that an entry decodes as fast as a task.
  void tileIntegerProduct(const Product &product, ArrayRef<DimAttr> columns) {
    RegisterTile registers = registerTile(product);
    int64_t panels = llvm::divideCeilSigned(nominalElements(columns), registers.columns);
    int64_t wanted = llvm::divideCeilSigned(panels, kFewestTilesOfTurn);
    int64_t held = machine.cacheBytes / 6 / nominalElements(product.summed) / registers.columns;
    int64_t together =
        std::max<int64_t>(std::min({wanted, held, kMostProductColumns / registers.columns}), 1);
    if (product.row && !product.row.isStatic()) {
      registers.oneRowPanels = oneRowPanels(registers, together);
      together -= together % registers.oneRowPanels;
    }
    registers.applyTo(product.wide->getOwner());
    tileBlock(columns, together * registers.columns, registers.columns);
    if (product.row)
      tile(product.row, kTallProductRows);
  }

  /// The cache holds the tile's operands, and the next tile's as they arrive.
  void tilePackedProduct(const Product &product, ArrayRef<DimAttr> columns) {
    RegisterTile registers = registerTile(product);
    DimAttr outermost = product.summed.front();
    int64_t terms = nominalElements(product.summed);
    int64_t inner = terms / nominalElements(outermost);
    bool isNarrow = columnsInCache(6, kDeepTerms) < 2 * kFewestProductColumns;
    int64_t most = isNarrow ? kDeepTermsOfNarrowTile : kDeepTerms;
    int64_t stretch = llvm::alignTo(std::max<int64_t>(most / inner, 1), 2);
    bool isCut = product.isDeep() && whyNotTile(kernel, outermost).empty();
    bool isPrepared = readsPreparedWeights(product);
    int64_t width =
        std::max(columnsInCache(isCut || isPrepared ? 6 : 4, isCut ? stretch * inner : terms),
                 kFewestProductColumns);
    if (isPrepared) {
      registers.oneRowPanels =
          oneRowPanels(registers, std::min(width, nominalElements(columns)) / registers.columns);
      int64_t together = registers.oneRowPanels * registers.columns;
      width = width / together * together;
      registers.applyTo(product.wide->getOwner());
    }
    // The patches of a tile take far less of the cache than its weights.
    if (readsView(product) && machine.cacheBytes / 2 < width * terms * kElementBytes) {
      registers.byPanels = true;
      registers.applyTo(product.wide->getOwner());
    }
    tileBlock(columns, width, registers.columns);
    if (readsView(product) && product.row)
      tile(product.row, kConvolutionRows / registers.rows * registers.rows);
    else if (product.row)
      tile(product.row, isCut || isPrepared ? kTallProductRows : kProductRows);
    if (isCut)
      tile(outermost, stretch);
  }

  void schedulePack(TensorType packed) {
    Dims dims(withoutBatch(packed.getDims()));
    ArrayRef<DimAttr> inner = ArrayRef(dims).take_back(packed.getPanelDepth() + 1);
    for (DimAttr dim : subtract(dims, inner))
      tile(dim, 1);
    tileBlock(inner.back(), 4 * kPlainTileElements / nominalElements(inner.drop_back()),
              packed.getPanelWidth());
  }

  void scheduleAttention() {
    DimAttr strip = kernel.getStripAttr();
    Dims separate = separateDims(kernel);
    for (DimAttr dim : separate)
      tile(dim, 1);
    if (!canTile(kernel, strip))
      kernel.emitRemark()
          << "this attention reads across its queries, so it keeps all their scores";
    schedule.band = findBand(kernel);
    tileKeys(subtract(loopDims(kernel), unite(separate, {strip, schedule.band})));
    tile(strip, kernel.getBlocks() ? KernelOp::kMaskBlock : kStripRows);
  }

  /// A backward kernel needs no whole rows, so long ones are cut to fit the cache. Not if it scores
  /// all distances, which each tile would do again.
  void tileKeys(Dims others) {
    llvm::erase_if(others, std::mem_fn(&DimAttr::isStatic));
    if (others.size() != 1 || !whyNotTile(kernel, others.front()).empty())
      return;
    int64_t keys = llvm::alignTo(kBackwardKeys, tileStep(kernel, others.front(), /*pairs=*/true));
    schedule.tiles.push_back({others.front(), keys});
  }

  void schedulePlain(Operation *first) {
    Dims dims(withoutBatch(iterationDims(first)));
    DimAttr leading = dims.empty() ? nullptr : dims.front();
    if (!layout.isPerExample() && layout.getRows())
      leading = layout.getRows();
    if (!leading || !whyNotTile(kernel, leading).empty())
      return;
    int64_t rowElements = 1;
    for (Operation &op : kernel.getBody()->without_terminator())
      rowElements = std::max(rowElements,
                             nominalElements(subtract(withoutBatch(iterationDims(&op)), leading)));
    int64_t rows = std::max<int64_t>(1, kPlainTileElements / rowElements);
    Dims shared = tileRegistersOfReductions();
    auto atLeastShared = [&](DimAttr dim, int64_t size) {
      return llvm::is_contained(shared, dim) ? llvm::alignTo(size, kTileOfSharedRows) : size;
    };
    tile(leading, atLeastShared(
                      leading, rows < machine.lanes ? rows : rows / machine.lanes * machine.lanes));
    if (leading.isBatch() && rowElements > kPlainTileElements && dims.size() > 1 &&
        cutsExamples(dims.front()))
      tile(dims.front(),
           atLeastShared(dims.front(),
                         std::max<int64_t>(1, kPlainTileElements * nominalElements(dims.front()) /
                                                  rowElements)));
    tileHeadsOfCache();
  }

  /// Whether tiles of `dim` may cut an example, whose results they must not then share.
  bool cutsExamples(DimAttr dim) const {
    return whyNotTile(kernel, dim).empty() && llvm::all_of(kernel->getResults(), [&](Value result) {
             return !typeOf(result).isBatched() || typeOf(result).has(dim);
           });
  }

  /// Returns the dimensions of their rows.
  Dims tileRegistersOfReductions() {
    Dims shared;
    for (Operation &op : *kernel.getBody()) {
      DimAttr dim = bestRowsOfReduction(&op);
      if (!dim)
        continue;
      // Each row has two vectors of sums. Terms that are more than a product need registers too.
      bool isProduct = isa<ContractOp>(op) || !factorsOf(op.getOperand(0)).empty();
      int64_t rows = isProduct && dim.isStatic() ? kMostSharedRows : machine.registers / 4;
      if (dim.isStatic())
        rows = llvm::divideCeilSigned(dim.getSize(), llvm::divideCeilSigned(dim.getSize(), rows));
      op.setAttr(kRowsAttr, TileAttr::get(op.getContext(), dim, rows));
      shared.push_back(dim);
    }
    return shared;
  }

  /// A short KV cache is one block of keys, so its heads are cut too.
  void tileHeadsOfCache() {
    auto gathers = kernel.getBody()->getOps<GatherOp>();
    auto keys = llvm::find_if(gathers, [](GatherOp op) { return op->hasAttr(kAheadAttr); });
    if (keys == gathers.end())
      return;
    Dims row = intersect(withoutBatch(dimsOf(*keys)), dimsOf((*keys).getSource()));
    int64_t cuts = std::min(kFewestTilesOfTurn, nominalElements(row) / kShortestRunOfCache);
    if (cuts > 1 && row.front().isStatic() && canTileInParallel(kernel, row.front()))
      tile(row.front(), llvm::divideCeilSigned(row.front().getSize(), cuts));
  }

  int64_t countFixedTiles() const {
    int64_t tiles = 1;
    for (Tiling tiling : schedule.tiles)
      if (tiling.dim.isStatic())
        tiles *= llvm::divideCeilSigned(tiling.dim.getSize(), tiling.size);
    return tiles;
  }

  /// Split-K is for kernels whose tiles would otherwise run on one thread, or on too few to even
  /// out cores of different speeds.
  int64_t countParts(bool isGradient) {
    auto isShared = [&](Value result) {
      return !typeOf(result).isBatched() &&
             (layout.isPerExample() || schedule.isSummedOverTiles(result));
    };
    auto isSmall = [](Value result) {
      return llvm::all_of(dimsOf(result), [](DimAttr dim) { return dim.isStatic(); }) &&
             nominalElements(dimsOf(result)) <= kLargestPartElements;
    };
    auto shared = llvm::filter_to_vector(kernel.getResults(), isShared);
    if (shared.empty() || groups || !llvm::all_of(shared, isSmall))
      return 1;
    auto isParallel = [&](Tiling tile) { return canTileInParallel(kernel, tile.dim); };
    if (llvm::none_of(schedule.tiles, isParallel))
      return std::clamp(countFixedTiles() / kTilesOfPart, kSummedParts, kMostParts);
    return isGradient ? kGradientParts : 1;
  }

  KernelOp kernel;
  Machine machine;
  RowLayout layout;
  std::optional<RowGroups> groups;
  bool isTurn;
  Schedule schedule;
};

struct DefaultSchedule : impl::SchedulePassBase<DefaultSchedule> {
  using SchedulePassBase::SchedulePassBase;

  void runOnOperation() override {
    Machine machine{.lanes = lanes,
                    .registers = registers,
                    .cacheBytes = cacheBytes,
                    .streamsOfPanel = streamsOfPanel};
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (failed(checkKind(kernel)))
        signalPassFailure();
      else
        Scheduler(kernel, machine).run();
    }
  }
};

} // namespace
} // namespace weft
