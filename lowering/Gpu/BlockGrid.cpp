#include "lowering/Gpu/BlockGrid.h"

#include "lowering/Plan/Launch.h"

namespace weft::gpu {

namespace {

const std::string kExtents = "extents";

std::string operandName(size_t index) { return "operand" + std::to_string(index); }

Expr extentAt(const Expr &row, const Expr &example) {
  return load(Halide::Int(32), kExtents, row + example);
}

} // namespace

BlockGrid::BlockGrid(mlir::func::FuncOp routine, Code &code, Tile &tile)
    : routine(routine), code(code), tile(tile), schedule(Schedule::of(routine)) {
  llvm::ArrayRef<int64_t> overwritten;
  if (auto inputs = routine->getAttrOfType<mlir::DenseI64ArrayAttr>(kOverwrittenAttr))
    overwritten = inputs;
  for (mlir::Type type :
       llvm::concat<const mlir::Type>(routine.getArgumentTypes(), routine.getResultTypes())) {
    addBuffer(operandName(types.size()), View::bufferType(llvm::cast<TensorType>(type)),
              types.size() >= routine.getNumArguments() ||
                  llvm::is_contained(overwritten, types.size()));
    types.push_back(llvm::cast<TensorType>(type));
  }
  addBuffer(kExtents, Halide::Int(32), false);
  addBuffer(kWorkspace, Halide::Int(32), true);
  for (DimAttr dim : toDims(routine->getAttrOfType<mlir::ArrayAttr>(kSizesAttr)))
    sizes.push_back(addScalar("size_" + dim.getName().str()));
  if (auto attribute = routine->getAttrOfType<mlir::DenseBoolArrayAttr>(kBatchedAttr))
    batched = attribute;
  for (auto [index, isBatched] : llvm::enumerate(batched)) {
    starts.push_back(isBatched ? addScalar("start" + std::to_string(index)) : Expr());
    examplesInOrder |= !isBatched && index >= routine.getNumArguments();
  }
  for (Tiling tiling : schedule.tiles) {
    Expr count = addScalar("tiles_" + tiling.dim.getName().str());
    if (tiling.dim.isStatic())
      count = static_cast<int>(llvm::divideCeilSigned(tiling.dim.getSize(), tiling.size));
    tileCounts.push_back(isInOrder(tiling.dim) ? Expr(1) : count);
  }
  examples = addScalar("examples");
  tasks = addScalar("tasks");
  blocks = addScalar("blocks");
  workspaceOfBlock = addScalar("workspace_of_block");
  owners.size = static_cast<int>(BlockSchedule::of(routine).value_or(BlockSchedule()).owners);
}

void BlockGrid::addBuffer(const std::string &name, Halide::Type type, bool written) {
  arguments.emplace_back(name, true, Halide::MemoryType::Auto, type, 1).write = written;
}

Expr BlockGrid::addScalar(const std::string &name) {
  arguments.emplace_back(name, false, Halide::MemoryType::Auto, Halide::Int(32), 0);
  return Halide::Internal::Variable::make(Halide::Int(32), name);
}

bool BlockGrid::isInOrder(DimAttr dim) const {
  return llvm::is_contained(schedule.inOrder, dim) ||
         llvm::any_of(llvm::drop_begin(types, mlir::func::FuncOp(routine).getNumArguments()),
                      [&](TensorType type) { return !type.has(dim); });
}

bool BlockGrid::repeats() const {
  return examplesInOrder ||
         llvm::any_of(schedule.tiles, [&](Tiling tiling) { return isInOrder(tiling.dim); });
}

void BlockGrid::forTilesOf(const Expr &task, llvm::function_ref<void()> body) {
  Expr rest = task;
  auto take = [&](const Expr &count) {
    Expr digit = code.let(remainder(rest, count));
    rest = code.let(quotient(rest, count));
    return digit;
  };
  tileIndices.resize(tileCounts.size());
  for (auto [index, count] : llvm::reverse(llvm::zip_equal(tileIndices, tileCounts)))
    index = take(count);
  owners.index = take(owners.size);
  auto parts = static_cast<int>(schedule.parts);
  part = take(parts);
  if (!examplesInOrder) {
    forTilesOfExample(rest, body);
    return;
  }
  code.loop(quotientUp(examples - part, parts),
            [&](const Expr &turn) { forTilesOfExample(code.let(part + turn * parts), body); });
}

void BlockGrid::forTilesOfExample(const Expr &example, llvm::function_ref<void()> body) {
  bindSizes(example);
  bindOperands(example);
  // The grid is as long as the longest example needs.
  Expr exists;
  llvm::SmallVector<Tiling> ordered;
  for (auto [tiling, index] : llvm::zip_equal(schedule.tiles, tileIndices)) {
    if (isInOrder(tiling.dim)) {
      ordered.push_back(tiling);
      continue;
    }
    narrow(tiling, index);
    if (!batched.empty() && !tiling.dim.isStatic())
      exists = both(exists, tile[tiling.dim].origin < tile[tiling.dim].size);
  }
  code.when(exists, [&] { forTilesInOrder(ordered, /*inParts=*/!examplesInOrder, body); });
}

void BlockGrid::forTilesInOrder(llvm::ArrayRef<Tiling> tilings, bool inParts,
                                llvm::function_ref<void()> body) {
  if (tilings.empty()) {
    body();
    return;
  }
  Tiling outer = tilings.front();
  int parts = inParts ? static_cast<int>(schedule.parts) : 1;
  Expr first = inParts ? part : Expr(0);
  Expr count = quotientUp(tile[outer.dim].size, static_cast<int>(outer.size));
  code.loop(quotientUp(count - first, parts), [&](const Expr &step) {
    narrow(outer, first + step * parts);
    forTilesInOrder(tilings.drop_front(), /*inParts=*/false, body);
  });
}

void BlockGrid::bindSizes(const Expr &example) {
  auto setSize = [&](DimAttr dim, const Expr &size) { tile.spans[dim] = {0, size, size, size}; };
  for (DimAttr dim : fixedDims(routine))
    setSize(dim, static_cast<int>(dim.getSize()));
  for (auto [dim, size] :
       llvm::zip_equal(toDims(routine->getAttrOfType<mlir::ArrayAttr>(kSizesAttr)), sizes))
    setSize(dim, batched.empty() ? size : code.let(extentAt(size, example)));
}

void BlockGrid::bindOperands(const Expr &example) {
  operands.clear();
  for (auto [index, type] : llvm::enumerate(types)) {
    auto has = [&](llvm::StringRef attribute) {
      return index >= routine.getNumArguments() &&
             routine.getResultAttr(index - routine.getNumArguments(), attribute);
    };
    Expr start = 0;
    if (has(kInPartsAttr))
      start = code.let(part * View::whole({}, 0, type, tile).elements);
    else if (!batched.empty() && batched[index])
      start = code.let(extentAt(starts[index], example));
    operands.push_back(View::whole(operandName(index), start, type, tile));
    operands.back().accumulates = has(kAccumulatesAttr);
    operands.back().isWritten = arguments[index].write;
  }
}

void BlockGrid::narrow(Tiling tiling, const Expr &index) {
  Span &span = tile.spans[tiling.dim];
  auto size = static_cast<int>(tiling.size);
  span.origin = code.let(times(index, size));
  span.extent =
      span.isMultipleOf(size) ? Expr(size) : code.let(Halide::min(size, span.size - span.origin));
  span.capacity = size;
}

} // namespace weft::gpu
