#include "dialect/Fusion/Shapes.h"
#include "lowering/Passes.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Schedule.h"

using namespace mlir;

namespace weft {

#define GEN_PASS_DEF_SCHEDULEPASS
#include "lowering/Passes.h.inc"

namespace {

constexpr int64_t kElementBytes = 4;
/// Elements of the largest tensor in one tile of a plain kernel: about a first-level cache.
constexpr int64_t kPlainTileElements = 8192;
constexpr int64_t kMostRegisterRows = 12, kEvenRows = 8;
constexpr int64_t kProductRows = 96;
constexpr int64_t kMostProductColumns = 256;
/// A weight gradient packs both operands in each tile, so its tiles are large and square.
constexpr int64_t kGradientRows = 128;
constexpr int64_t kGradientColumns = 256;
constexpr int64_t kGradientTerms = 128;
/// A weight with this many tiles can do with half as many, if those fit the cache.
constexpr int64_t kManyGradientTiles = 8;
constexpr int64_t kStripRows = 48;
/// Enough to hide the latency of a multiply-add.
constexpr int64_t kOneRowSums = 8;
/// Each has a logit for every word in scratch memory.
constexpr int64_t kLogitRows = 24;
constexpr int64_t kSummedParts = 16;

class Scheduler {
public:
  Scheduler(KernelOp kernel, Machine machine)
      : kernel(kernel), machine(machine), layout(RowLayout::of(kernel)) {}

  void run() {
    std::optional<Product> last;
    for (Operation &op : *kernel.getBody()) {
      if (std::optional<Product> product = Product::match(&op)) {
        RegisterTile registers = registerTile(*product);
        registers.byPanels =
            !kernel.getStripAttr() &&
            (product->sumsOverBatch() || !llvm::all_of(*kernel.getBody(), isEpilogueOr(*product)));
        registers.applyTo(&op);
        last = product;
      }
    }
    Operation *first = kernel.getBody()->getTerminator()->getOperand(0).getDefiningOp();
    if (kernel.getStripAttr())
      scheduleAttention();
    else if (isa_and_present<PackOp>(first))
      schedulePack(typeOf(first->getResult(0)));
    else if (last && llvm::all_of(*kernel.getBody(), isEpilogueOr(*last)))
      scheduleProduct(*last);
    else if (last)
      tile(last->row, kLogitRows);
    else if (first)
      schedulePlain(first);
    if (needsParts())
      schedule.parts = kSummedParts;
    schedule.applyTo(kernel);
  }

private:
  static std::function<bool(Operation &)> isEpilogueOr(const Product &product) {
    return [contract = product.wide->getOwner()](Operation &op) {
      return &op == contract || isa<MapOp, IotaOp, SizeOp, ConstantOp, YieldOp>(op);
    };
  }

  RegisterTile registerTile(const Product &product) const {
    TensorType wide = typeOf(product.wide->get());
    int64_t columns = wide.isPacked() ? wide.getPanelWidth()
                                      : product.panelWidth(machine.lanes, machine.panelVectors());
    if (!product.row)
      return {.rows = 1, .columns = columns, .row = nullptr};
    int64_t rows = std::min(kMostRegisterRows, machine.accumulators() * machine.lanes / columns);
    // These rows are packed, or are those of a strip, and then a power of two leaves no tail.
    if (rows > kEvenRows && (product.sumsOverBatch() || KernelOp(kernel).getStripAttr()))
      rows = kEvenRows;
    if (product.row.isStatic())
      rows = std::min(rows, product.row.getSize());
    return {.rows = rows, .columns = columns, .row = product.row};
  }

  /// The batch is a dimension of the grid only where it stands for the rows.
  void tile(DimAttr dim, int64_t size) {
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

  int64_t gradientRows(Value gradient, const RegisterTile &registers) const {
    constexpr int64_t kTile = kGradientRows * kGradientColumns;
    bool doubles = nominalElements(dimsOf(gradient)) >= kManyGradientTiles * kTile &&
                   8 * kTile * kElementBytes <= machine.cacheBytes;
    return llvm::alignTo(kGradientRows * (doubles ? 2 : 1), registers.rows);
  }

  void scheduleProduct(const Product &product) {
    Operation *contract = product.wide->getOwner();
    ArrayRef<DimAttr> kept = dimsOf(contract->getResult(0));
    Dims columns =
        subtract(kept, unite(dimsOf(product.tall->get()), DimAttr::getBatch(kernel.getContext())));
    // A short row dimension leaves room for several positions of another that shares `wide`.
    int64_t room = product.row ? kProductRows / nominalElements(product.row) : 1;
    for (DimAttr dim : subtract(kept, columns))
      if (dim != product.row)
        tile(dim, typeOf(product.wide->get()).has(dim) || room < 2 ? 1 : std::exchange(room, 1));

    // A block of the wide operand stays in the core's cache while the rows pass over it.
    int64_t resident = machine.cacheBytes / 2 / kElementBytes / nominalElements(product.summed);
    int64_t width = std::min(resident, kMostProductColumns), rows = kProductRows;
    bool isGradient = product.sumsOverBatch();
    RegisterTile registers = registerTile(product);
    if (product.packsInEachTile()) {
      width = kGradientColumns;
      rows = isGradient ? gradientRows(contract->getResult(0), registers) : rows;
    } else if (readsPreparedWeights(product)) {
      registers.oneRowPanels =
          std::min(kOneRowSums / machine.panelVectors(),
                   llvm::divideCeilSigned(nominalElements(product.column), registers.columns));
      int64_t together = registers.oneRowPanels * registers.columns;
      // If they do not fit the cache together, one does, and more rows repay reading it.
      registers.byPanels = width < together;
      rows *= registers.byPanels ? 2 : 1;
      width = std::max(width / together, int64_t{1}) * together;
      registers.applyTo(contract);
    }
    tileBlock(columns, width, registers.columns);
    if (product.row)
      tile(product.row, rows);
    if (isGradient && !layout.isPerExample())
      tile(layout.getRows(), kGradientTerms);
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
    Dims vectorized;
    for (Operation &op : *kernel.getBody())
      if (std::optional<Product> product = Product::match(&op))
        vectorized = unite(vectorized, unite(product->column, product->row));
    Value scores = widestInnerTensor();
    for (DimAttr dim : withoutBatch(dimsOf(scores)))
      if (dim != strip && !llvm::is_contained(vectorized, dim) && canTileInParallel(kernel, dim))
        tile(dim, 1);
    if (!canTile(kernel, strip))
      kernel.emitRemark()
          << "this attention reads across its queries, so it keeps all their scores";
    tile(strip, kStripRows);
    schedule.band = findBand(kernel);
  }

  Value widestInnerTensor() const {
    Value widest;
    for (Operation &op : KernelOp(kernel).getBody()->without_terminator())
      if (!widest || dimsOf(op.getResult(0)).size() > dimsOf(widest).size())
        widest = op.getResult(0);
    return widest;
  }

  void schedulePlain(Operation *first) {
    Dims dims(withoutBatch(iterationDims(first)));
    DimAttr leading = dims.empty() ? nullptr : dims.front();
    if (!layout.isPerExample() && layout.getRows())
      leading = layout.getRows();
    if (!leading)
      return;
    int64_t rowElements = 1;
    for (Operation &op : kernel.getBody()->without_terminator())
      rowElements = std::max(rowElements,
                             nominalElements(subtract(withoutBatch(iterationDims(&op)), leading)));
    int64_t rows = std::max<int64_t>(1, kPlainTileElements / rowElements);
    tile(leading, rows < machine.lanes ? rows : rows / machine.lanes * machine.lanes);
  }

  /// Parts are for kernels whose tiles would otherwise all run on one thread.
  bool needsParts() {
    auto isShared = [&](Value result) {
      return !typeOf(result).isBatched() &&
             (layout.isPerExample() || schedule.isSummedOverTiles(result));
    };
    auto isSmall = [](Value result) {
      return llvm::all_of(dimsOf(result), [](DimAttr dim) { return dim.isStatic(); }) &&
             nominalElements(dimsOf(result)) <= kLargestPartElements;
    };
    auto shared = llvm::filter_to_vector(kernel.getResults(), isShared);
    return !shared.empty() && llvm::all_of(shared, isSmall) &&
           llvm::none_of(schedule.tiles,
                         [&](Tiling tile) { return canTileInParallel(kernel, tile.dim); });
  }

  KernelOp kernel;
  Machine machine;
  RowLayout layout;
  Schedule schedule;
};

struct DefaultSchedule : impl::SchedulePassBase<DefaultSchedule> {
  using SchedulePassBase::SchedulePassBase;

  void runOnOperation() override {
    Machine machine{.lanes = lanes, .registers = registers, .cacheBytes = cacheBytes};
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      Scheduler(kernel, machine).run();
  }
};

} // namespace
} // namespace weft
