#include "dialect/Fusion/Shapes.h"

#include "dialect/Fusion/Hints.h"
#include "dialect/IR/Builders.h"
#include "dialect/Transforms/AffineIndex.h"

using namespace mlir;

namespace weft {

namespace {

constexpr int64_t kNominalSize = 128;
constexpr int64_t kNominalBatch = 8;
/// With fewer columns or K elements than this, a register tile is mostly padding or set-up.
constexpr int64_t kSmallestProductSide = 8;
constexpr int64_t kFewestFixedRows = 12;
constexpr int64_t kFewestDeepTerms = 2048;

bool anyPerExample(ArrayRef<DimAttr> dims) {
  return llvm::any_of(dims, [](DimAttr dim) { return dim.isPerExample(); });
}

} // namespace

int64_t nominalElements(ArrayRef<DimAttr> dims) {
  uint64_t elements = 1;
  for (DimAttr dim : dims) {
    int64_t size = dim.isBatch() ? kNominalBatch : kNominalSize;
    elements = llvm::SaturatingMultiply<uint64_t>(elements, dim.isStatic() ? dim.getSize() : size);
  }
  return static_cast<int64_t>(std::min<uint64_t>(elements, INT64_MAX));
}

/// Whether a scalar of an elementwise op is a maximum or a minimum, or one that a select completes.
static bool isExtreme(Value scalar) {
  if (auto select = scalar.getDefiningOp<arith::SelectOp>())
    return isExtreme(select.getTrueValue());
  auto argument = dyn_cast<BlockArgument>(scalar);
  if (!argument)
    return false;
  Value input = argument.getOwner()->getParentOp()->getOperand(argument.getArgNumber());
  if (auto map = input.getDefiningOp<MapOp>())
    return isExtreme(map.getBody()->getTerminator()->getOperand(0));
  auto reduce = input.getDefiningOp<ReduceOp>();
  return reduce && reduce.getKind() != Reduction::Sum;
}

bool isComparedWithItsExtreme(Operation *op) {
  if (!isa<MapOp, GatherOp>(op) || !typeOf(op->getResult(0)).getElementType().isF32())
    return false;
  return llvm::any_of(op->getUses(), [](OpOperand &use) {
    auto map = dyn_cast<MapOp>(use.getOwner());
    return map && llvm::any_of(map.getBody()->getArgument(use.getOperandNumber()).getUsers(),
                               [&](Operation *scalar) {
                                 return isa<arith::CmpFOp>(scalar) &&
                                        llvm::any_of(scalar->getOperands(), isExtreme);
                               });
  });
}

bool isInAttention(Operation *op) {
  auto kernel = dyn_cast<KernelOp>(op->getParentOp());
  return kernel ? kernel.getStripAttr() != nullptr : op->getParentOp()->hasAttr(kAttentionAttr);
}

bool gathersWindows(Operation *op) {
  auto gather = dyn_cast_if_present<GatherOp>(op);
  return gather && gather.getType().getElementType().isF32() &&
         !gather.getSource().getType().isQuantized() &&
         nominalElements(dimsOf(gather)) > nominalElements(dimsOf(gather.getSource())) &&
         slidesWindow(gather.getIndices());
}

bool isView(Operation *op) {
  auto gather = dyn_cast_if_present<GatherOp>(op);
  return gather && !gather.getOrZero() && !gather.getSource().getDefiningOp() &&
         !isInAttention(op) && gathersWindows(op);
}

void RowLayout::addRows(DimAttr dim) {
  perExample |= rows && rows != dim;
  rows = dim;
}

void RowLayout::add(TensorType type) {
  if (!type.isBatched())
    return;
  ArrayRef<DimAttr> dims = type.getDims();
  size_t leading = dims.size() > 1 && dims[1].isPerExample() ? 1 : 0;
  addRows(dims[leading]);
  perExample |= type.getPanelWidth() > 1 || anyPerExample(dims.drop_front(leading + 1)) ||
                anyPerExample(dims.take_back(type.getPaddedDims()));
}

void RowLayout::add(Operation *op) {
  for (Value value : op->getOperands())
    add(typeOf(value));
  for (Value value : op->getResults())
    add(typeOf(value));
  // Attention gains nothing from treating the batch as one matrix, and its tiles would span it.
  auto kernel = dyn_cast<KernelOp>(op->getParentOp());
  perExample |= addressedPerExampleDim(op) || (rows && kernel && kernel.getStripAttr());
}

void RowLayout::add(const RowLayout &other) {
  perExample |= other.perExample;
  if (other.rows)
    addRows(other.rows);
}

RowLayout RowLayout::of(KernelOp kernel) {
  RowLayout layout;
  for (Operation &op : kernel.getBody()->without_terminator())
    layout.add(&op);
  layout.perExample |= layout.rows && kernel->hasAttr(kByExampleAttr);
  return layout;
}

std::optional<Product> Product::match(Operation *op) {
  auto contract = dyn_cast<ContractOp>(op);
  if (!contract || contract.getFactors().size() != 2)
    return std::nullopt;
  Dims kept(withoutBatch(contract.getType().getDims()));
  if (kept.empty())
    return std::nullopt;

  Product product;
  product.column = kept.back();
  product.tall = &op->getOpOperand(0);
  product.wide = &op->getOpOperand(1);
  if (typeOf(product.tall->get()).has(product.column))
    std::swap(product.tall, product.wide);
  ArrayRef<DimAttr> tall = dimsOf(product.tall->get());
  ArrayRef<DimAttr> wide = dimsOf(product.wide->get());
  product.summed = intersect(tall, reducedDims(op));
  if (llvm::is_contained(tall, product.column) || !weft::includes(wide, product.summed) ||
      product.summed.size() != reducedDims(op).size() ||
      nominalElements(product.column) < kSmallestProductSide ||
      nominalElements(product.summed) < kSmallestProductSide)
    return std::nullopt;

  RowLayout layout;
  layout.add(op);
  bool batchIsRows = !layout.isPerExample() && layout.getRows() && layout.getRows().isBatch();
  // One example may have few rows, so there a fixed dimension that fills a tile is the better one.
  auto merit = [&](DimAttr dim) {
    return std::pair(layout.isPerExample() && dim.isStatic() && dim.getSize() >= kFewestFixedRows,
                     nominalElements(dim));
  };
  // A convolution often has one image.
  batchIsRows &= !gathersWindows(product.tall->get().getDefiningOp()) ||
                 withoutBatch(subtract(tall, wide)).empty();
  for (DimAttr dim : subtract(tall, wide))
    if ((batchIsRows || !dim.isBatch()) && (!product.row || merit(dim) >= merit(product.row)))
      product.row = dim;
  // An operand that is read once, and differs between examples, would not repay its packing.
  if (!product.row && typeOf(product.wide->get()).isBatched() && !product.sumsOverBatch())
    return std::nullopt;
  return product;
}

std::optional<Product> Product::lastIn(Block &body) {
  for (Operation &op : llvm::reverse(body))
    if (std::optional<Product> product = match(&op))
      return product;
  return std::nullopt;
}

bool Product::isInteger() const {
  return typeOf(tall->get()).getStored() == StoredType::Int8Blockwise &&
         typeOf(wide->get()).isQuantized();
}

bool Product::packsInEachTile() const {
  if (isInteger())
    return false;
  if (PackHint hint = Hints::of(wide->getOwner()).pack; hint != PackHint::Auto)
    return hint == PackHint::Tile;
  TensorType type = typeOf(wide->get());
  return sumsOverBatch() ||
         (type.isBatched() && withoutBatch(summed).size() > 1 && type.getDims().back() == column);
}

int64_t Product::panelWidth(int64_t lanes, int64_t vectors) const {
  if (int64_t hint = Hints::of(wide->getOwner()).panel)
    return hint;
  // Panels must not straddle the blocks of keys that a mask leaves.
  if (auto kernel = dyn_cast<KernelOp>(wide->getOwner()->getParentOp());
      kernel && kernel.getBlocks() && kernel.getKeysAttr() == column)
    return std::min<int64_t>(lanes * llvm::bit_floor<uint64_t>(vectors), KernelOp::kMaskBlock);
  // Eight rows by three vectors fill the registers as six by four do, and read less of the cache.
  int64_t slim = std::min<int64_t>(vectors, 3);
  if (column.isStatic() && column.getSize() % (lanes * slim) == 0)
    return lanes * slim;
  if (column.isStatic())
    return lanes * std::min(vectors, llvm::divideCeilSigned(column.getSize(), lanes));
  // A wider panel wastes more at the end of a row, and only query blocks of attention have long
  // rows.
  constexpr int64_t kWidestOfShortRows = 32;
  bool isLong = isInAttention(wide->getOwner());
  return lanes * (isLong ? slim : std::min(vectors, kWidestOfShortRows / lanes));
}

bool Product::isDeep() const {
  int64_t terms = nominalElements(summed);
  return row && !isInteger() && !packsInEachTile() &&
         !gathersWindows(tall->get().getDefiningOp()) &&
         llvm::all_of(summed, std::mem_fn(&DimAttr::isStatic)) && terms >= kFewestDeepTerms &&
         terms > nominalElements(column) &&
         !isDecodeStep(wide->getOwner()->getParentOfType<func::FuncOp>());
}

TensorType Product::packedType(int64_t width, bool pairs) const {
  TensorType type = typeOf(wide->get());
  Dims inner(withoutBatch(summed));
  auto depth = std::ssize(inner);
  inner.push_back(column);
  Dims dims = unite(subtract(type.getDims(), inner), inner);
  TensorType packed = type.withDims(dims).withPanels(width, depth);
  if (isInteger())
    return packed.withStored(type.getStored(), summed);
  return type.isHalf() && !type.isBatched() && !pairs ? packed.withStored(type.getStored())
                                                      : packed;
}

} // namespace weft
