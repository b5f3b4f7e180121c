#include "lowering/Halide/Reductions.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Halide/Combiner.h"
#include "lowering/Halide/Unrolling.h"

namespace weft::halide {

namespace {

/// Independent sums in flight, which hide the latency of an addition.
constexpr int kChains = 2;
constexpr int kShortSum = 4;
constexpr int kTermsOfRun = 64;

/// Gives `block` the rows that the schedule asks for, as far as the tile has them.
void addRows(TileAttr rows, const Tile &tile, LoopNest::Block &block) {
  const Span &span = tile[rows.getDim()];
  if (rows.getDim() == block.vectorDim || span.isSingle() || span.unit > 0)
    return;
  block.unrolled = true;
  block.rowDim = rows.getDim();
  block.rows =
      static_cast<int>(std::clamp<int64_t>(tile.capacityOf(rows.getDim()), 1, rows.getSize()));
}

/// Turns a real's bits into an integer that has its order, and back.
Expr flipIfNegative(const Expr &bits) { return bits ^ ((bits >> 31) & INT32_MAX); }

Expr combineLanes(const Func &partial, int lanes, Combiner combine, const LoopNest &nest) {
  Halide::RDom across(0, lanes);
  std::vector<Expr> point(nest.getVars().begin(), nest.getVars().end());
  point.front() = across;
  Expr term = partial(point);
  // A vector's own maximum passes over a NaN. As the most extreme of integers, a NaN wins.
  bool asIntegers = combine.type.is_float() && combine.kind != Reduction::Sum;
  if (asIntegers) {
    combine.type = Halide::Int(32);
    term = choose(isNan(term), combine.kind == Reduction::Max ? INT32_MAX : INT32_MIN,
                  flipIfNegative(Halide::reinterpret<int32_t>(term)));
  }
  Func total("total");
  total(nest.getVars()) = combine.identity();
  total(nest.getVars()) = combine(total(nest.getVars()), term);
  nest.computePerBlock(total, 1);
  total.update().atomic().vectorize(across);
  if (nest.getBlock().rows > 1)
    total.update().unroll(nest.row());
  Expr result = total(nest.getVars());
  return asIntegers ? Halide::reinterpret<float>(flipIfNegative(result)) : result;
}

/// Widening each term would cost a register tile most of its time and twice its registers. So it
/// sums short runs of terms in floats, and only those in doubles.
Func sumInRuns(mlir::Operation *op, const Elements &elements, const LoopNest &nest) {
  DimAttr summed = reducedDims(op).front();
  Var run("run");
  Tile cut = elements.getTile();
  Span &span = cut.spans[summed];
  Expr count = span.steps();
  bool hasTail = !span.isMultipleOf(kTermsOfRun);
  span.origin = span.at(run * kTermsOfRun);
  span.extent = kTermsOfRun;
  Terms terms(cut, summed, nest.position);
  if (hasTail)
    terms.stopAt(count - run * kTermsOfRun);

  std::vector<Var> vars = nest.getVars();
  vars.push_back(run);
  Func part("part"), total("partial");
  part(vars) = 0.0F;
  part(vars) += terms.over(Halide::cast<float>(termOf(op, terms.position, elements)));
  Halide::RDom runs(0, divideUp(count, kTermsOfRun));
  std::vector<Expr> point(vars.begin(), vars.end());
  point.back() = runs;
  total(nest.getVars()) = Halide::cast<double>(0);
  total(nest.getVars()) += Halide::cast<double>(part(point));

  nest.computePerBlock(total, nest.getBlock().lanes);
  total.update().reorder(lane(), nest.row(), runs).vectorize(lane()).unroll(nest.row());
  part.compute_at(total, runs).vectorize(lane()).unroll(nest.row());
  part.update()
      .reorder(terms.loopsAround({lane(), nest.row()}))
      .vectorize(lane())
      .unroll(nest.row());
  return total;
}

} // namespace

Terms::Terms(const Tile &tile, llvm::ArrayRef<DimAttr> dims, const Position &outer,
             DimAttr vectorDim, int lanes)
    : position(outer.derive()) {
  Dims innermostFirst(llvm::reverse(dims));
  Halide::Region extents;
  for (DimAttr dim : innermostFirst)
    extents.emplace_back(
        0, Halide::Internal::simplify(divideUp(tile[dim].steps(), dim == vectorDim ? lanes : 1)));
  if (extents.empty())
    extents.emplace_back(0, 1);
  loops = Halide::RDom(extents, "term");

  for (auto [level, dim] : llvm::enumerate(innermostFirst)) {
    Expr index = loops[static_cast<int>(level)];
    position.coordinates[dim] =
        dim == vectorDim ? tile[dim].at(index * lanes, lane()) : tile[dim].at(index);
    if (dim == vectorDim) {
      position.mayOverrun = !tile[dim].isMultipleOf(lanes);
      if (position.mayOverrun)
        isTerm = index * lanes + lane() < tile[dim].steps();
    }
  }
}

Terms Terms::inStreams(const Tile &tile, llvm::ArrayRef<DimAttr> dims, const Position &outer,
                       int streams) {
  DimAttr first = dims.front();
  if (streams == 1 || !tile[first].isMultipleOf(streams))
    return {tile, dims, outer};
  DimAttr stream = DimAttr::get(first.getContext(), "$stream", streams);
  Expr length = Halide::Internal::simplify(tile[first].extent / streams);
  Tile cut = tile;
  cut.spans[first].extent = length;
  cut.spans[stream] = {0, streams, streams, streams};
  Terms terms(cut, unite(dims, stream), outer);
  terms.position.coordinates[first] += terms.position.coordinates.lookup(stream) * length;
  terms.hasStreams = true;
  return terms;
}

Expr Terms::over(const Expr &term) const {
  return Halide::select(loops[0] >= 0, shared(term), Halide::Internal::make_zero(term.type()));
}

std::vector<Halide::VarOrRVar> Terms::loopsAround(std::vector<Halide::VarOrRVar> inner,
                                                  llvm::ArrayRef<Var> aroundStreams) const {
  int level = 0;
  if (hasStreams)
    inner.emplace_back(loops[level++]);
  llvm::append_range(inner, aroundStreams);
  for (; level < loops.dimensions(); ++level)
    inner.emplace_back(loops[level]);
  return inner;
}

void Terms::stopAt(const Expr &count) {
  loops.where(loops[0] < count);
  stopsEarly = true;
}

void Terms::unroll(Halide::Stage stage, int factor) const {
  std::optional<int64_t> length = Halide::Internal::as_const_int(loops[0].extent());
  if (length && *length > 0 && *length <= factor)
    stage.unroll(loops[0]);
  else if (length && *length % factor == 0)
    stage.unroll(loops[0], factor);
}

void Terms::unrollAnyLength(const Halide::Stage &stage, int factor) const {
  if (Halide::Internal::is_const(loops[0].extent()) && !stopsEarly)
    unroll(stage, factor);
  else
    unrollWithTail(stage, loops[0], factor);
}

Storage emitReduction(mlir::Operation *op, const Elements &elements) {
  mlir::Value widest = *llvm::max_element(op->getOperands(), [](mlir::Value a, mlir::Value b) {
    return nominalElements(dimsOf(a)) < nominalElements(dimsOf(b));
  });
  return emitReduction(op, elements,
                       LoopNest::plainBlock(elements.getTile(), dimsOf(widest), kChains));
}

Storage emitReduction(mlir::Operation *op, const Elements &elements, LoopNest::Block vectors) {
  const Tile &tile = elements.getTile();
  TensorType type = typeOf(op->getResult(0));

  // If vectors run along what is summed, lanes are combined last.
  bool sumsLanes = vectors.vectorDim && !type.has(vectors.vectorDim);
  Combiner combine(op, tile.capacityOf(reducedDims(op)) / (sumsLanes ? vectors.lanes : 1));
  LoopNest::Block block = sumsLanes ? LoopNest::Block() : vectors;
  if (auto rows = op->getAttrOfType<TileAttr>(kRowsAttr))
    addRows(rows, tile, block);
  if (block.vectorDim)
    type = type.withDims(unite(subtract(type.getDims(), block.vectorDim), block.vectorDim));

  Storage storage = Storage::local(type, tile, block.lanes);
  LoopNest nest(tile, type.getDims(), block, storage.getBuffer());
  auto store = [&](const Expr &result) {
    nest.store(storage, storage.offset(nest.position), {Halide::cast(combine.stored, result)},
               LoopNest::Mode::Assign);
    return storage;
  };
  if (combine.type != combine.stored && block.rows > 1 && block.lanes > 1 &&
      reducedDims(op).size() == 1 && tile[reducedDims(op).front()].unit == 0)
    return store(sumInRuns(op, elements, nest)(nest.getVars()));

  Terms terms(tile, reducedDims(op), nest.position, vectors.vectorDim, vectors.lanes);
  Expr term = Halide::cast(combine.stored, termOf(op, terms.position, elements));

  Func partial("partial");
  partial(nest.getVars()) = combine.start(tile.isEmpty(reducedDims(op)));
  Expr before = partial(nest.getVars());
  term = terms.over(term);
  if (!terms.isTerm.defined())
    partial(nest.getVars()) = combine(before, term);
  else if (combine.type.is_float())
    partial(nest.getVars()) =
        combine(before, pick(terms.isTerm, term, Halide::cast<float>(combine.identity())).expr);
  else
    // Halide would fold an extreme integer into an overflow.
    partial(nest.getVars()) = Halide::select(terms.isTerm, combine(before, term), before);
  nest.computePerBlock(partial, vectors.lanes);
  Halide::Stage step = partial.update();
  step.reorder(terms.loopsAround({lane(), nest.row()}));
  if (block.rows > 1)
    step.unroll(nest.row());
  if (vectors.lanes > 1)
    step.vectorize(lane());
  if (!sumsLanes || block.rows > 1)
    terms.unroll(step, kShortSum);

  return store(sumsLanes ? combineLanes(partial, vectors.lanes, combine, nest)
                         : partial(nest.getVars()));
}

void emitScatter(ScatterAddOp scatter, const Storage &target, const Elements &elements) {
  const Tile &tile = elements.getTile();
  llvm::ArrayRef<DimAttr> dims = dimsOf(scatter.getUpdates());
  // Lanes must land on different elements.
  LoopNest::Block block = LoopNest::plainBlock(tile, dims);
  auto varies = [&](mlir::Value index) { return typeOf(index).has(block.vectorDim); };
  if (llvm::any_of(scatter.getIndices(), varies) ||
      llvm::is_contained(reducedDims(scatter), block.vectorDim))
    block = {};

  LoopNest nest(tile, dims, block, target.getBuffer());
  auto [destination, inRange] =
      elements.follow(scatter.getDims(), scatter.getIndices(), target.isLocal(), nest.position);
  nest.store(target, target.offset(destination), {elements.at(scatter.getUpdates(), nest.position)},
             LoopNest::Mode::Accumulate, inRange);
}

} // namespace weft::halide
