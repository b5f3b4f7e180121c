#include "lowering/Tune/CostModel.h"

#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Shapes.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Tiles.h"
#include "lowering/Tune/Space.h"

using namespace mlir;

namespace weft::tune {

namespace {

// A core of the last ten years: two vector operations and two loads a cycle, and so on.
constexpr double kPerCycle = 2, kLatency = 4, kElementBytes = 4;
constexpr double kFirstLevelBytes = 32 << 10;
constexpr double kBytesFromFirstLevel = 64, kBytesFromOwnCache = 24, kBytesFromBeyond = 8;
/// Prefetching hides the rest of what a tile reads and writes.
constexpr double kExposedTraffic = 0.3;
constexpr double kCyclesPerTile = 200, kCyclesPerBlock = 20, kCyclesPerRow = 6;
constexpr double kMathWork = 12;
/// What a mask typically leaves of the keys.
constexpr double kVisibleShare = 0.7;

class KernelCost {
public:
  KernelCost(KernelOp kernel, const CostModel &model)
      : kernel(kernel), model(model), schedule(Schedule::of(kernel)), loops(loopDims(kernel)),
        lanes(static_cast<double>(model.machine.lanes)) {
    for (DimAttr dim : loops)
      extents[dim] = lengths[dim] = std::max(1.0, extentOf(kernel, dim, model.sizes));
    for (Tiling tiling : schedule.tiles)
      lengths[tiling.dim] = std::min(extents[tiling.dim], static_cast<double>(tiling.size));
    if (schedule.keys)
      extents[schedule.keys] = lengths[schedule.keys] *= kVisibleShare;
    if (DimAttr band = schedule.band) {
      double reached = 0;
      for (DimAttr dim : own(dimsOf(findBandGather(*kernel.getBody(), band).getIndices().front())))
        reached += lengths[dim];
      extents[band] = lengths[band] = std::clamp(reached, 1.0, extents[band]);
    }
  }

  Cost run() {
    Cost cost{.tiles = repeats({}), .tasks = static_cast<double>(schedule.parts)};
    for (Operation &op : kernel.getBody()->without_terminator()) {
      if (std::optional<RegisterTile> block = RegisterTile::of(&op))
        cost.products += productCycles(&op, *block);
      else
        cost.plainLoops += plainCycles(&op);
    }
    cost.traffic = trafficCycles();
    for (Tiling tiling : schedule.tiles)
      cost.tasks *= schedule.runsInOrder(kernel, tiling.dim) ? 1 : tilesAlong(tiling.dim);

    double examples = 1;
    DimAttr batch = DimAttr::getBatch(kernel.getContext());
    if (RowLayout::of(kernel).isPerExample())
      examples = model.sizes.of(batch);
    cost.tasks *= whyNotParallel(kernel, batch).empty() ? examples : 1;
    double work =
        examples * (cost.products + cost.plainLoops + cost.traffic + cost.tiles * kCyclesPerTile);
    // Threads end about half a task apart.
    double threads = std::min<double>(model.threads, cost.tasks);
    cost.elapsed = work / cost.tasks * (std::ceil(cost.tasks / threads) + (threads > 1 ? 0.25 : 0));
    return cost;
  }

private:
  Dims own(ArrayRef<DimAttr> dims) const { return intersect(dims, loops); }
  double tilesAlong(DimAttr dim) const { return std::ceil(extents.at(dim) / lengths.at(dim)); }

  /// The steps of `step` positions that all tiles of `dim` take together.
  double stepsAlong(DimAttr dim, double step) const {
    double length = lengths.at(dim), whole = std::floor(extents.at(dim) / length);
    return whole * std::ceil(length / step) + std::ceil((extents.at(dim) - whole * length) / step);
  }

  /// How many tiles meet each element of a tensor over `dims`.
  double repeats(ArrayRef<DimAttr> dims) const {
    double count = 1;
    for (DimAttr dim : subtract(loops, dims))
      count *= tilesAlong(dim);
    return count;
  }

  double volume(ArrayRef<DimAttr> dims, const DenseMap<DimAttr, double> &sizes) const {
    double elements = 1;
    for (DimAttr dim : own(dims))
      elements *= sizes.at(dim);
    return elements;
  }
  double inAllTiles(ArrayRef<DimAttr> dims) const { return volume(dims, extents) * repeats(dims); }
  double inOneTile(ArrayRef<DimAttr> dims) const { return volume(dims, lengths); }

  /// The cycles that it takes to read one element, of so many that are read again and again.
  double readCycles(double elements) const {
    double bytes = elements * kElementBytes;
    auto cache = static_cast<double>(model.machine.cacheBytes);
    return kElementBytes / (bytes <= kFirstLevelBytes ? kBytesFromFirstLevel
                            : bytes <= 0.6 * cache    ? kBytesFromOwnCache
                                                      : kBytesFromBeyond);
  }

  /// Of one K element of a register tile.
  double termCycles(const Product &product, const RegisterTile &block) const {
    auto rows = static_cast<double>(block.rows), columns = static_cast<double>(block.columns);
    double vectors = columns / lanes, sums = rows * vectors;
    double spilled = std::max(0.0, sums + std::min(vectors, rows) + 1 -
                                       static_cast<double>(model.machine.registers));
    double depth = inOneTile(product.summed);
    if (block.stretch > 0)
      depth = std::min(depth, static_cast<double>(block.stretch));
    double wide = depth * (block.byPanels ? columns : lengths.at(product.column));
    double tall = depth * (block.byPanels && block.row ? lengths.at(block.row) : rows);
    double reading = columns * readCycles(wide) + rows * readCycles(tall);
    double computing = std::max({sums / kPerCycle, (rows + vectors) / kPerCycle, kLatency});
    return std::max(computing + spilled, reading) + 0.1 * reading +
           0.5 / static_cast<double>(block.unroll);
  }

  double productCycles(Operation *op, const RegisterTile &block) const {
    Product product = *Product::match(op);
    Dims blocked = block.row ? Dims{product.column, block.row} : Dims{product.column};
    Dims iterated = iterationDims(op);
    auto rows = static_cast<double>(block.rows), columns = static_cast<double>(block.columns);
    double terms = stepsAlong(product.column, columns) *
                   (block.row ? stepsAlong(block.row, rows) : 1) *
                   volume(subtract(iterated, blocked), extents) * repeats(iterated);
    double blocks = terms / inOneTile(product.summed);
    bool packsInTile = Hints::of(op).pack != PackHint::Auto
                           ? Hints::of(op).pack == PackHint::Tile
                           : !typeOf(product.wide->get()).isPacked();
    double packing = inAllTiles(dimsOf(product.wide->get())) * (packsInTile ? 0.5 : 0);
    return terms * termCycles(product, block) + packing +
           blocks * (kCyclesPerBlock + 2 * rows * columns / lanes);
  }

  double plainCycles(Operation *op) const {
    double work = 1;
    op->walk([&](Operation *scalar) {
      work += isa<math::MathDialect>(scalar->getDialect()) ? kMathWork : 1;
    });
    Dims dims = own(iterationDims(op));
    if (dims.empty())
      return work;
    double width = schedule.lanes > 0 ? static_cast<double>(schedule.lanes) : lanes;
    double rows = volume(ArrayRef(dims).drop_back(), extents) * repeats(dims);
    double vectors = rows * stepsAlong(dims.back(), width) * std::max(1.0, width / lanes);
    // What is kept for later ops of the tile is read again from wherever it then is.
    bool isKept = !op->hasOneUse() || llvm::any_of(op->getUsers(), llvm::IsaPred<ContractOp>);
    ArrayRef<DimAttr> kept = dimsOf(op->getResult(0));
    return vectors * work / kPerCycle + rows * tilesAlong(dims.back()) * kCyclesPerRow +
           (isKept ? 2 * inAllTiles(kept) * readCycles(2 * inOneTile(kept)) : 0);
  }

  double trafficCycles() {
    double elements = 0;
    for (Value input : kernel.getOperands())
      elements += inAllTiles(dimsOf(input));
    for (Value result : kernel.getResults())
      elements += inAllTiles(dimsOf(result)) * (schedule.isSummedOverTiles(result) ? 2 : 1);
    return kExposedTraffic * elements * kElementBytes / kBytesFromBeyond;
  }

  KernelOp kernel;
  const CostModel &model;
  Schedule schedule;
  Dims loops;
  double lanes;
  /// Of each loop: in the whole launch, and in a full tile.
  DenseMap<DimAttr, double> extents, lengths;
};

} // namespace

llvm::json::Object Cost::toJson() const {
  return llvm::json::Object{{"products", products}, {"plain_loops", plainLoops},
                            {"traffic", traffic},   {"tiles", tiles},
                            {"tasks", tasks},       {"elapsed", elapsed}};
}

Cost CostModel::of(KernelOp kernel) const { return KernelCost(kernel, *this).run(); }

} // namespace weft::tune
