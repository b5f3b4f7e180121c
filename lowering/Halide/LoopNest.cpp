#include "lowering/Halide/LoopNest.h"

#include <numeric>

namespace weft::halide {

namespace internal = Halide::Internal;

namespace {

Expr both(const Expr &first, const Expr &second) {
  if (!first.defined() || !second.defined())
    return first.defined() ? first : second;
  return first && second;
}

} // namespace

LoopNest::Block LoopNest::plainBlock(const Tile &tile, llvm::ArrayRef<DimAttr> dims, int vectors) {
  DimAttr dim = tile.vectorDim(dims);
  if (!dim)
    return {};
  int lanes = tile.lanes * vectors;
  if (std::optional<int64_t> capacity = internal::as_const_int(tile[dim].capacity)) {
    while (lanes > tile.lanes && *capacity % lanes != 0)
      lanes /= 2;
    lanes = std::min(lanes, static_cast<int>(llvm::PowerOf2Ceil(std::max<int64_t>(*capacity, 1))));
  }
  return {.vectorDim = dim, .lanes = std::gcd(lanes, tile[dim].unit)};
}

LoopNest::LoopNest(const Tile &tile, llvm::ArrayRef<DimAttr> dims, Block block, Func buffer)
    : block(block), buffer(std::move(buffer)) {
  Expr rows = block.rowDim ? tile[block.rowDim].steps() : 1;
  if (block.outerRowDim)
    rows = internal::simplify(rows * tile[block.outerRowDim].extent);
  addLoop(block.lanes);
  addLoop(block.rows);
  addLoop(block.vectorDim ? divideUp(tile[block.vectorDim].steps(), block.lanes) : 1);
  addLoop(divideUp(rows, block.rows));
  if (block.rowsFirst)
    std::swap(extents[2], extents[3]);
  for (DimAttr dim : llvm::reverse(dims)) {
    const Span &span = tile[dim];
    if (dim == block.vectorDim) {
      Expr start = blockOfLanes() * block.lanes;
      position.mayOverrun = !span.isMultipleOf(block.lanes);
      if (position.mayOverrun)
        laneIsInside = start + lane() < span.steps();
      position.coordinates[dim] = span.at(start, lane());
    } else if (dim == block.rowDim) {
      placeRows(tile, rows);
    } else if (dim != block.outerRowDim) {
      if (!span.isSingle())
        addLoop(span.steps());
      position.coordinates[dim] = span.at(span.isSingle() ? Expr(0) : vars.back());
    }
  }
  loops = Halide::RDom(extents, "loop");
}

void LoopNest::placeRows(const Tile &tile, const Expr &rows) {
  const Span &span = tile[block.rowDim];
  Expr start = blockOfRows() * block.rows, index = start + row();
  overrunningRow = span.at(start, row());
  if (std::optional<int64_t> fixed = internal::as_const_int(rows);
      block.rows > 1 && (!fixed || *fixed % block.rows != 0)) {
    // The last block repeats its last row: rows, unlike lanes, have no slack after them.
    rowIsInside = index < rows;
    index = Halide::min(index, rows - 1);
  }
  if (block.outerRowDim) {
    position.coordinates[block.outerRowDim] = tile[block.outerRowDim].at(index / span.extent);
    index = index % span.extent;
  }
  position.coordinates[block.rowDim] =
      span.unit > 0 ? span.at(start, index - start) : span.at(index);
}

void LoopNest::addLoop(const Expr &extent) {
  vars.push_back(vars.empty() ? lane() : Var());
  extents.emplace_back(0, internal::simplify(extent));
}

Expr LoopNest::turnsOf(const Var &var) const {
  auto found = llvm::find_if(vars, [&](const Var &other) { return other.same_as(var); });
  return extents[found - vars.begin()].extent;
}

void LoopNest::confine(Func func, const Halide::RVar &level, int lanes, int rows) const {
  func.compute_at(buffer, level).bound(lane(), 0, lanes);
  // A masked store makes Halide doubt these extents, and it would then allocate on the heap.
  for (const Var &var : llvm::drop_begin(vars, rows > 1 ? 2 : 1))
    func.bound_extent(var, 1);
  if (rows > 1)
    func.bound(row(), 0, rows).unroll(row());
  if (lanes > 1)
    func.vectorize(lane());
}

void LoopNest::computePerBlock(Func func, int lanes) const {
  confine(std::move(func), loops[2], lanes, block.rows);
}

Expr LoopNest::atLoops(const Expr &expr) const {
  std::map<std::string, Expr> replacements;
  for (auto [index, var] : llvm::enumerate(vars))
    replacements[var.name()] = loops[static_cast<int>(index)];
  return internal::substitute(replacements, expr);
}

void LoopNest::storeAlone(const Storage &storage, const Expr &offset, const Expr &value) {
  buffer(Var("offset")) = Halide::undef(value.type());
  // The term that is 0 keeps every loop of the nest.
  buffer(atLoops(storage.promise(offset + lane()))) = atLoops(value);
  buffer.update().allow_race_conditions().never_partition_all();
}

void LoopNest::store(const Storage &storage, const Expr &offset, const std::vector<Expr> &values,
                     Mode mode, Expr wanted) {
  // Every value is computed before any is stored, so a result may overwrite an input. It also keeps
  // the arithmetic out of the masked store of a tail.
  std::vector<Expr> stored;
  std::vector<Expr> blanks;
  for (const Expr &value : values) {
    Halide::Type type = value.type().is_float() ? value.type() : Halide::Int(32);
    stored.push_back(shared(Halide::cast(type, value)));
    blanks.push_back(Halide::undef(storage.encode(stored.back()).type()));
  }
  Func vector("vector");
  vector(vars) = Halide::Tuple(stored);
  confine(vector, loops[block.unrolled ? 2 : 1], block.lanes, block.unrolled ? block.rows : 1);

  // Panels are padded, and so are the rows of scratch memory.
  if (!storage.getType().isPacked())
    wanted = both(both(rowIsInside, wanted),
                  storage.isLocal() && mode == Mode::Assign ? Expr() : laneIsInside);
  if (!buffer.defined())
    buffer(Var("offset")) = Halide::Tuple(blanks);

  Expr place = atLoops(storage.promise(offset));
  std::vector<Expr> point;
  llvm::transform(vars, std::back_inserter(point), [&](const Var &var) { return atLoops(var); });
  std::vector<Expr> updates;
  for (int index = 0; index < std::ssize(values); ++index) {
    auto element = [&](const Halide::FuncRef &tuple) -> Expr {
      return values.size() > 1 ? Expr(tuple[index]) : Expr(tuple);
    };
    Expr update = element(vector(point));
    if (mode == Mode::Accumulate)
      update += storage.decode(element(buffer(place)));
    update = storage.encode(update);
    if (wanted.defined())
      update = Halide::select(Halide::likely(atLoops(wanted)), update, blanks[index]);
    updates.push_back(update);
  }
  buffer(place) = Halide::Tuple(updates);

  Halide::Stage stage = buffer.update();
  stage.allow_race_conditions().never_partition_all();
  if (block.lanes > 1)
    stage.vectorize(loops[0]);
  if (block.unrolled)
    stage.unroll(loops[1]);
}

} // namespace weft::halide
