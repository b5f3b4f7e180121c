#include "lowering/Halide/Storage.h"

#include "lowering/Halide/Bytes.h"
#include "lowering/Halide/StoredReals.h"
#include "runtime/Engine.h"

namespace weft::halide {

namespace internal = Halide::Internal;

namespace {

/// A vector may start one width outside its buffer.
constexpr int kSlack = 2 * kWidestVector;
static_assert(kSlack * sizeof(float) <= runtime::kSlackBytes);
constexpr int kCacheLine = 16;

/// Rows or panels that lie an even number of cache lines apart crowd into a few of the cache's
/// sets.
Expr oddLines(const Expr &length) {
  return internal::simplify((divideUp(length, kCacheLine) / 2 * 2 + 1) * kCacheLine);
}

Expr paddedRow(const Expr &length, int lanes) {
  Expr padded = internal::simplify(divideUp(length, lanes) * lanes);
  if (std::optional<int64_t> fixed = internal::as_const_int(padded); fixed && *fixed % 128 != 0)
    return padded;
  return oddLines(padded);
}

/// Whether an index has more in it than sums, products and clamps of positions and sizes.
bool isComputed(const Expr &index) {
  struct Finder : internal::IRGraphVisitor {
    using IRGraphVisitor::visit;
    void visit(const internal::Call * /*call*/) override { found = true; }
    void visit(const internal::Cast * /*cast*/) override { found = true; }
    bool found = false;
  } finder;
  index.accept(&finder);
  return finder.found;
}

} // namespace

bool Span::isMultipleOf(int factor) const {
  std::optional<int64_t> fixed = internal::as_const_int(extent);
  return factor == 1 || (fixed && *fixed % factor == 0);
}

Expr Span::at(const Expr &start, const Expr &within) const {
  if (unit == 0)
    return internal::is_const_zero(within) ? origin + start : origin + (start + within);
  return internal::Call::make(list, {start / unit}) * unit + start % unit + within;
}

Expr Tile::hasOneRow(DimAttr rows) const {
  return (sorted && sorted->rows == rows ? spans.at(rows).extent : spans.at(rows).size) == 1;
}

DimAttr Tile::vectorDim(llvm::ArrayRef<DimAttr> dims) const {
  for (DimAttr dim : llvm::reverse(dims))
    if (!spans.at(dim).isSingle())
      return dim;
  return nullptr;
}

Expr Tile::isEmpty(llvm::ArrayRef<DimAttr> dims) const {
  Expr any = internal::const_false();
  for (DimAttr dim : dims)
    any = any || spans.at(dim).size == 0;
  return internal::simplify(any);
}

int64_t Tile::capacityOf(llvm::ArrayRef<DimAttr> dims) const {
  uint64_t positions = 1;
  for (DimAttr dim : dims)
    positions = llvm::SaturatingMultiply<uint64_t>(
        positions, internal::as_const_int(spans.at(dim).capacity).value_or(INT32_MAX));
  return static_cast<int64_t>(std::min<uint64_t>(positions, INT64_MAX));
}

Var lane() { return {"lane"}; }

std::optional<int64_t> slopeAlongLanes(const Expr &index) {
  if (!internal::expr_uses_var(index, lane().name()))
    return 0;
  if (index.as<internal::Variable>())
    return 1;
  // A sum that may wrap does so in all lanes alike, or else is far out of range.
  if (const auto *cast = index.as<internal::Cast>(); cast && cast->value.type() == Halide::Int(32))
    return cast->type.is_uint() ? slopeAlongLanes(cast->value) : std::nullopt;
  if (const auto *bits = index.as<internal::Reinterpret>(); bits && bits->value.type().is_uint())
    return slopeAlongLanes(bits->value);
  auto combine = [](std::optional<int64_t> a, std::optional<int64_t> b, auto operation) {
    return a && b ? std::optional<int64_t>(operation(*a, *b)) : std::nullopt;
  };
  if (const auto *sum = index.as<internal::Add>())
    return combine(slopeAlongLanes(sum->a), slopeAlongLanes(sum->b), std::plus());
  if (const auto *difference = index.as<internal::Sub>())
    return combine(slopeAlongLanes(difference->a), slopeAlongLanes(difference->b), std::minus());
  if (const auto *product = index.as<internal::Mul>()) {
    if (std::optional<int64_t> factor = internal::as_const_int(product->a))
      return combine(factor, slopeAlongLanes(product->b), std::multiplies());
    return combine(slopeAlongLanes(product->a), internal::as_const_int(product->b),
                   std::multiplies());
  }
  return std::nullopt;
}

Halide::Type storedType(mlir::Type element) {
  return element.isF32() ? Halide::Float(32) : Halide::Int(32);
}

Halide::Type storedType(TensorType type) {
  if (type.isHalf())
    return Halide::UInt(16);
  return type.isQuantized() ? Halide::Int(32) : storedType(type.getElementType());
}

Storage Storage::whole(Func buffer, TensorType type, const Tile &tile) {
  Storage storage;
  storage.buffer = std::move(buffer);
  storage.type = type;
  storage.hasFlippedSigns = type.isPacked() && hasUnsignedWeights(tile.cpu);
  storage.layOut(
      [&](DimAttr dim) { return Span{0, tile[dim].size, tile[dim].size, tile[dim].size}; }, 0);
  if (type.isPacked())
    storage.columns = tile[type.getDims().back()];
  if (tile.sorted && type.has(tile.sorted->rows))
    storage.sorted = tile.sorted;
  return storage;
}

Storage Storage::local(TensorType type, const Tile &tile, int lanes) {
  Storage storage;
  storage.buffer = Func("scratch");
  // Only what leaves a kernel is narrow.
  storage.type = type.withStored(StoredType::Word);
  storage.scratch = true;
  storage.layOut([&](DimAttr dim) { return tile[dim]; }, lanes);
  return storage;
}

Storage Storage::member(int index) const {
  Storage storage = *this;
  storage.memberIndex = index;
  return storage;
}

void Storage::layOut(llvm::function_ref<Span(DimAttr)> spanOf, int lanes) {
  llvm::ArrayRef<DimAttr> dims = type.getDims();
  Dims row = type.getQuantizedDims();
  int words = row.empty() ? 1 : static_cast<int>(type.getQuantizedRow().words());
  elements = words;
  auto addAxes = [&](llvm::ArrayRef<DimAttr> run) {
    for (DimAttr dim : llvm::reverse(run)) {
      Span span = spanOf(dim);
      if (span.isSingle() || llvm::is_contained(row, dim))
        continue;
      bool isPadded = scratch && axes.empty() && !type.isPacked();
      axes.push_back({dim, span.origin, elements});
      elements = internal::simplify(elements *
                                    (isPadded ? paddedRow(span.capacity, lanes) : span.capacity));
    }
  };
  if (!type.isPacked()) {
    addAxes(dims);
    return;
  }

  auto width = static_cast<int>(type.getPanelWidth());
  elements = width * words;
  addAxes(dims.drop_back().take_back(type.getPanelDepth()));
  panelStride = scratch ? oddLines(elements) : elements;
  elements = panelStride * divideUp(spanOf(dims.back()).capacity, width);
  addAxes(dims.drop_back(type.getPanelDepth() + 1));
}

Expr Storage::offset(const Position &position) const {
  auto coordinates = position.coordinates;
  if (sorted) {
    Expr rest = internal::Call::make(sorted->list, {coordinates.at(sorted->rows)});
    for (DimAttr dim : llvm::reverse(sorted->inner)) {
      coordinates[dim] = rest % static_cast<int>(dim.getSize());
      rest /= static_cast<int>(dim.getSize());
    }
    coordinates[sorted->rows] = rest;
  }
  Expr sum = 0;
  for (const Axis &axis : llvm::reverse(axes))
    sum += (coordinates.at(axis.dim) - axis.origin) * axis.stride;
  return sum;
}

Expr Storage::offset(const Position &position, const Expr &panel, const Expr &withinPanel) const {
  auto width = static_cast<int>(type.getPanelWidth());
  Expr stored = panel;
  if (columns)
    stored =
        columns->unit > 0 ? columns->at(panel * width) / width : columns->origin / width + panel;
  return stored * panelStride + offset(position) + withinPanel;
}

Expr Storage::promise(const Expr &offset) const {
  // Halide's simplifier drops a promise that it can prove, and bounds inference may then fail to
  // prove it again. This bound is one that nothing can be proved about, and no code computes it.
  Expr least = isComputed(offset)
                   ? internal::Call::make(Halide::Int(32), "weft_least_offset", std::vector<Expr>(),
                                          internal::Call::PureExtern)
                   : Expr(-kSlack);
  return Halide::unsafe_promise_clamped(offset, least, elements + (kSlack - 1));
}

Expr Storage::readQuantized(const Position &position) const {
  QuantizedRow row = type.getQuantizedRow();
  Expr start = offset(position), index = indexInRow(type, position.coordinates);
  if (position.mayOverrun || position.mayStray) {
    start = Halide::max(Halide::min(start, elements - static_cast<int>(row.words())), 0);
    index = Halide::clamp(index, 0, static_cast<int>(row.length) - 1);
  }
  return dequantize(row, [&](const Expr &word) { return readAt(start + word); }, index);
}

/// Its elements lie far apart, so each is held within the buffer.
Expr Storage::readInPanels(const Position &position) const {
  auto width = static_cast<int>(type.getPanelWidth());
  Expr column = position.coordinates.at(type.getDims().back());
  auto at = [&](const Expr &word) {
    Expr index = column / width * panelStride + offset(position) + word * width + column % width;
    return readAt(Halide::max(Halide::min(index, elements - 1), 0));
  };
  if (!type.isQuantized())
    return at(0);
  QuantizedRow row = type.getQuantizedRow();
  return dequantize(
      row,
      [&](const Expr &word) {
        return hasFlippedSigns ? at(word) ^ flippedSigns(row, word) : at(word);
      },
      indexInRow(type, position.coordinates));
}

Expr Storage::read(const Position &position) const {
  if (type.isPacked())
    return readInPanels(position);
  if (type.isQuantized())
    return readQuantized(position);
  Expr index = offset(position);
  std::optional<int64_t> slope = slopeAlongLanes(index);
  // Every other element of a vector still lies within the slack.
  if (!slope || std::abs(*slope) > (position.mayStray ? 1 : 2)) {
    if (position.mayOverrun || position.mayStray)
      index = Halide::max(Halide::min(index, elements - 1), 0);
  } else if (position.mayStray) {
    // Holding back the vector as a whole keeps the load dense, and changes no lane that is in
    // range.
    Expr start = internal::substitute(lane().name(), Expr(0), index);
    index = Halide::clamp(start, -kWidestVector, elements + (kWidestVector - 1)) +
            static_cast<int>(*slope) * lane();
  }
  Expr element = readAt(index);
  return type.getElementType().isInteger(1) ? element != 0 : element;
}

Expr Storage::readAt(const Expr &offset) const {
  Halide::FuncRef members = buffer(promise(offset));
  return decode(members.size() > 1 ? Expr(members[memberIndex]) : Expr(members));
}

Expr Storage::encode(const Expr &value) const {
  return type.isHalf() ? toHalf(type.getStored(), value) : value;
}

Expr Storage::decode(const Expr &held) const {
  return type.isHalf() ? fromHalf(type.getStored(), held) : held;
}

void Storage::allocate() const {
  Func(buffer).compute_root().bound(buffer.args().front(), -kSlack, elements + 2 * kSlack);
}

} // namespace weft::halide
