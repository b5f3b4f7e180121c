#include "lowering/Gpu/StreamLayout.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Gpu/Fragments.h"

using namespace mlir;

namespace weft::gpu {

namespace {

using Phase = Stream::Phase;

/// The loop over them is unrolled.
constexpr int64_t kMostTerms = 256;
constexpr int64_t kMostSumsOfRow = 8;

bool isReal(Value value) { return typeOf(value).getElementType().isF32(); }

bool areSame(ArrayRef<DimAttr> a, ArrayRef<DimAttr> b) {
  return a.size() == b.size() && weft::includes(a, b);
}

} // namespace

bool StreamLayout::isLooped(DimAttr dim) const {
  return dim == stream.dim || llvm::is_contained(stream.bands, dim);
}

int64_t StreamLayout::capacityOf(ArrayRef<DimAttr> dims) const {
  int64_t capacity = 1;
  for (DimAttr dim : dims) {
    std::optional<int64_t> own = fixedValue(tile[dim].capacity);
    if (isLooped(dim))
      own = std::clamp<int64_t>(own.value_or(schedule.keyBlock), 1, schedule.keyBlock);
    capacity = std::min<int64_t>(capacity * own.value_or(0), INT32_MAX / 2);
  }
  return capacity;
}

Dims StreamLayout::axesOf(ArrayRef<DimAttr> dims) const {
  return llvm::filter_to_vector<4>(dims, [&](DimAttr dim) {
    return dim == stream.rows || isLooped(dim) || !tile[dim].isSingle();
  });
}

Dims StreamLayout::frameOf(Value value) const { return frameOf(dimsOf(value)); }

Dims StreamLayout::frameOf(ArrayRef<DimAttr> dims) const {
  Dims axes = axesOf(dims);
  Dims looped = intersect(unite(frameOfScores(), stream.bands), axes);
  if (looped.empty() || (looped.size() > 1 && axes.size() > 2))
    return {};
  Dims columns = subtract(axes, looped.front());
  int64_t height = capacityOf(looped.front()), width = capacityOf(columns);
  if (height == 0 || width == 0 ||
      Fragments::elementsOfThread(height, columns.empty() ? 0 : width,
                                  static_cast<int>(schedule.threads)) > kMostRegistersOfMatrix)
    return {};
  return unite(looped.front(), columns);
}

std::optional<Matmul> StreamLayout::matmulOf(Operation *op) const {
  if (!holdsOperands || !SharedTile::of(op) || stream.phaseOf(op->getResult(0)) == Phase::Before)
    return std::nullopt;
  Dims frame = frameOf(op->getResult(0));
  if (frame.size() < 2)
    return std::nullopt;
  Matmul matmul{
      op->getOperand(0), op->getOperand(1), {frame.front()}, subtract(frame, frame.front()), {}};
  if (!typeOf(matmul.lhs).has(frame.front()))
    std::swap(matmul.lhs, matmul.rhs);
  matmul.terms = subtract(axesOf(dimsOf(matmul.lhs)), matmul.rows);
  int64_t terms = capacityOf(matmul.terms);
  if (matmul.terms.empty() || terms == 0 || terms > kMostTerms ||
      !intersect(matmul.terms, frame).empty() ||
      !areSame(axesOf(dimsOf(matmul.rhs)), unite(matmul.columns, matmul.terms)))
    return std::nullopt;
  return matmul;
}

bool StreamLayout::reducesRows(Operation *op) const {
  Value result = op->getResult(0);
  if (!isa<ReduceOp, ContractOp>(op) || SharedTile::of(op) || !isReal(result) ||
      !typeOf(result).has(stream.rows) || axesOf(reducedDims(op)) != Dims{stream.dim} ||
      stream.bandOf(op) || frameOf(frameOfScores()).empty())
    return false;
  Dims others = subtract(axesOf(dimsOf(result)), stream.rows);
  auto isWhole = [&](DimAttr dim) { return dim.isStatic() && capacityOf(dim) == dim.getSize(); };
  return others.empty() || (stream.phaseOf(result) == Phase::Total &&
                            llvm::all_of(others, isWhole) && capacityOf(others) <= kMostSumsOfRow &&
                            llvm::none_of(op->getUsers(), llvm::IsaPred<RescaleOp>));
}

bool StreamLayout::isStored(Value value) const {
  Operation *op = value.getDefiningOp();
  return op && (isa<ReduceOp, ContractOp, ScatterAddOp, RunningMaxOp, RescaleOp>(op) ||
                op->hasAttr(kOnceAttr) || stream.isPick(op) || isInRegisters(value));
}

bool StreamLayout::isInRegisters(Value value) const {
  Operation *op = value.getDefiningOp();
  if (!op || !isReal(value))
    return false;
  Dims frame = frameOf(value);
  bool isRowVector = frame == Dims{stream.rows};
  if (matmulOf(op) || (reducesRows(op) && isRowVector))
    return true;
  if (stream.phaseOf(value) != Phase::Step || (!isRowVector && frame != frameOfScores()))
    return false;
  if (isa<MapOp>(op))
    return !value.hasOneUse() || !isa<MapOp>(*value.user_begin());
  return isa<RunningMaxOp>(op) || stream.isPick(op);
}

int StreamLayout::passingWords(mlir::Block &body, Precision precision) const {
  int words = kWordsToCombine * static_cast<int>(schedule.threads);
  for (Operation &op : body)
    if (std::optional<SharedTile> shared = SharedTile::of(&op); shared && !matmulOf(&op))
      words = std::max(words, sharedWordsOf(*shared, precision));
  return words;
}

} // namespace weft::gpu
