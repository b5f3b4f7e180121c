#include "dialect/Transforms/Recognize/Diagonal.h"

#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SizeFormula.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace weft {
namespace {

/// Writes a mask's integers as formulas, with a symbol for whatever it cannot look into.
class DiagonalReader {
public:
  DiagonalReader(ModuleOp module, DimAttr query, DimAttr key)
      : context(module.getContext()), query(query), key(key) {
    if (key.getBaseName() == query.getBaseName())
      offset = getAffineConstantExpr(0, context);
    for (DimOp op : module.getOps<DimOp>())
      if (op.getDim().getName() == key.getBaseName())
        readJoin(op);
  }

  bool hasDiagonal() const { return offset != nullptr; }

  /// Of a tensor or a scalar.
  std::optional<bool> truthOf(Value value) {
    value = innermost(value);
    Operation *op = value.getDefiningOp();
    if (APInt number; matchPattern(value, m_ConstantInt(&number)))
      return !number.isZero();
    if (auto comparison = dyn_cast_if_present<arith::CmpIOp>(op))
      return compare(comparison);
    if (--budget < 0 || !isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
      return std::nullopt;
    std::optional<bool> a = truthOf(op->getOperand(0)), b = truthOf(op->getOperand(1));
    if (isa<arith::XOrIOp>(op))
      return a && b ? std::optional(*a != *b) : std::nullopt;
    bool decisive = isa<arith::OrIOp>(op);
    if (a == decisive || b == decisive)
      return decisive;
    return a && b ? a : std::nullopt;
  }

private:
  /// Keys whose size is the queries' and some others' have the own key after those others.
  void readJoin(DimOp op) {
    SmallVector<LinearSize> sizes = linearSizes(op);
    Dims sources = sourcesOf(op);
    auto isOne = [](int64_t factor) { return factor == 1; };
    if (sizes.size() != 1 || sizes[0].constant < 0 || sizes[0].divisor != 1 || sources.empty() ||
        sources.back().getName() != query.getBaseName() || !llvm::all_of(sizes[0].factors, isOne))
      return;
    offset = getAffineConstantExpr(sizes[0].constant, context);
    for (DimAttr earlier : ArrayRef(sources).drop_back())
      offset = offset + sizeOf(earlier);
  }

  static Value innermost(Value value) {
    if (Value tensor = tensorOf(value))
      return innermost(tensor);
    auto map = value.getDefiningOp<MapOp>();
    return map ? innermost(yieldedBy(map)) : value;
  }

  AffineExpr symbolFor(const void *thing) {
    return getAffineSymbolExpr(symbols.try_emplace(thing, symbols.size()).first->second, context);
  }

  AffineExpr sizeOf(DimAttr dim) {
    if (dim.isStatic())
      return getAffineConstantExpr(dim.getSize(), context);
    return symbolFor(StringAttr::get(context, dim.getBaseName()).getAsOpaquePointer());
  }

  AffineExpr ofTensor(Value tensor) {
    if (auto iota = tensor.getDefiningOp<IotaOp>(); iota && iota.getDim() == query)
      return getAffineDimExpr(0, context);
    if (auto iota = tensor.getDefiningOp<IotaOp>(); iota && iota.getDim() == key)
      return getAffineDimExpr(0, context) + offset;
    if (auto size = tensor.getDefiningOp<SizeOp>())
      return size.getDim().getBaseName() == key.getBaseName() ? sizeOf(query) + offset
                                                              : sizeOf(size.getDim());
    // The keys' copy of a tensor over the queries has the same element there.
    bool isCopy = dimsOf(tensor) == ArrayRef(key) &&
                  dimsOf(skipRenames(tensor)) == ArrayRef(query) &&
                  key.getBaseName() == query.getBaseName();
    return symbolFor((isCopy ? skipRenames(tensor) : tensor).getAsOpaquePointer());
  }

  AffineExpr formulaOf(Value value) {
    value = innermost(value);
    if (APInt number; matchPattern(value, m_ConstantInt(&number)))
      return getAffineConstantExpr(number.getSExtValue(), context);
    if (isa<TensorType>(value.getType()))
      return ofTensor(value);
    AffineExpr formula = ofArithmetic(value.getDefiningOp());
    return formula ? formula : symbolFor(value.getAsOpaquePointer());
  }

  AffineExpr ofArithmetic(Operation *op) {
    if (--budget < 0 || op->getNumOperands() != 2 || !op->getOperand(0).getType().isInteger(32))
      return nullptr;
    AffineExpr a = formulaOf(op->getOperand(0)), b = formulaOf(op->getOperand(1));
    std::optional<int64_t> factor = constantOf(b), excess = constantOf(a - b);
    if (isa<arith::AddIOp, arith::SubIOp>(op))
      return isa<arith::AddIOp>(op) ? a + b : a - b;
    if (isa<arith::MulIOp>(op) && factor && llvm::isInt<16>(*factor))
      return a * *factor;
    if (isa<arith::FloorDivSIOp>(op) && factor > 0)
      return a.floorDiv(factor.value_or(1));
    if (isa<arith::MaxSIOp, arith::MinSIOp>(op) && excess)
      return (*excess > 0) == isa<arith::MaxSIOp>(op) ? a : b;
    return nullptr;
  }

  std::optional<int64_t> constantOf(AffineExpr formula) const {
    auto constant = dyn_cast<AffineConstantExpr>(simplifyAffineExpr(formula, 1, symbols.size()));
    return constant ? std::optional(constant.getValue()) : std::nullopt;
  }

  std::optional<bool> compare(arith::CmpIOp op) {
    if (!op.getLhs().getType().isInteger(32))
      return std::nullopt;
    AffineExpr a = formulaOf(op.getLhs()), b = formulaOf(op.getRhs());
    std::optional<int64_t> excess = constantOf(a - b);
    // Integers wrap, so only near ones compare as they do on paper.
    if (!excess || !llvm::isInt<29>(*excess))
      return std::nullopt;
    return arith::applyCmpPredicate(op.getPredicate(), APInt(32, *excess, /*isSigned=*/true),
                                    APInt(32, 0));
  }

  MLIRContext *context;
  DimAttr query, key;
  /// From a query's position to that of its own key.
  AffineExpr offset;
  DenseMap<const void *, unsigned> symbols;
  /// Shared values are read once for each use.
  int budget = 256;
};

} // namespace

std::optional<bool> maskOnDiagonal(Value mask, DimAttr query, DimAttr key) {
  DiagonalReader reader(mask.getParentRegion()->getParentOfType<ModuleOp>(), query, key);
  return reader.hasDiagonal() ? reader.truthOf(mask) : std::nullopt;
}

} // namespace weft
