#include "frontend/emit/Dimensions.h"

#include "dialect/IR/WeftOps.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::frontend {

using Kind = Dimension::Kind;

static bool repeats(const Dimension &earlier, Name name, const Dimension &later) {
  return later.kind != Kind::Subset && earlier.name.text.data() == name.text.data() &&
         earlier.kind == later.kind && earlier.limit == later.limit &&
         earlier.parts == later.parts && earlier.bounds == later.bounds &&
         (later.kind != Kind::Formula ||
          (earlier.start == later.start && earlier.size == later.size));
}

/// Those that its formula reads.
static Dims formulaSources(const Dimension &dimension) {
  Dims sources;
  auto add = [&](const Linear &size) {
    for (DimAttr source : llvm::make_first_range(size.terms))
      sources = unite(sources, source);
  };
  if (dimension.kind == Kind::Formula)
    add(dimension.size);
  for (const Quotient &bound : dimension.bounds)
    add(bound.dividend);
  return sources;
}

static int64_t sizeCode(const Dimension &dimension) {
  if (dimension.kind != Kind::Formula && dimension.kind != Kind::Computed)
    return dimension.kind == Kind::Learned ? DimAttr::kLearned : DimAttr::kPerExample;
  if (dimension.kind == Kind::Formula && dimension.size.isConstant())
    return dimension.size.constant;
  bool varies = llvm::any_of(formulaSources(dimension), std::mem_fn(&DimAttr::isPerExample));
  return varies ? DimAttr::kPerExample : DimAttr::kLearned;
}

Dims DimensionTable::rootsOf(DimAttr dim) const {
  const Dimension &dimension = (*this)[dim];
  if (dimension.kind != Kind::Formula && dimension.kind != Kind::Computed)
    return {dimension.attr};
  Dims roots;
  for (DimAttr source : formulaSources(dimension))
    roots = unite(roots, rootsOf(source));
  return roots;
}

DimAttr DimensionTable::declare(Name name, Dimension dimension) {
  // Another scope may have the name already, and the compiler has `batch`.
  std::string unique = name.text.str();
  for (int suffix = 1; unique == "batch" || byName.contains(unique); ++suffix) {
    if (const Dimension *earlier = byName.lookup(unique);
        earlier && repeats(*earlier, name, dimension))
      return earlier->attr;
    unique = name.text.str() + "." + std::to_string(suffix);
  }
  dimension.name = name;
  dimension.attr = DimAttr::get(&context, unique, sizeCode(dimension));
  if (dimension.kind != Kind::Formula)
    dimension.size = Linear::sizeOf(dimension.attr);
  if (dimension.kind == Kind::Memory)
    dimension.start = dimension.size * -1;
  byName[unique] = &dimensions.emplace_back(std::move(dimension));
  return dimensions.back().attr;
}

DimAttr DimensionTable::declareExamples(Range range) {
  DimAttr all = DimAttr::getExamples(&context);
  return declare({all.getName(), range}, {.kind = Kind::Learned});
}

void DimensionTable::emit(mlir::OpBuilder &builder) const {
  for (const Dimension &dimension : dimensions) {
    auto op = DimOp::create(builder, locate(&context, dimension.name.range), dimension.attr,
                            nullptr, nullptr, nullptr);
    Dims sources = formulaSources(dimension);
    if (sources.empty() && dimension.bounds.empty())
      continue;
    llvm::SmallVector<mlir::AffineExpr> sizes;
    for (const auto &[dividend, divisor] :
         dimension.bounds.empty() ? std::vector<Quotient>{{dimension.size}} : dimension.bounds) {
      // The IR rounds up.
      mlir::AffineExpr size = builder.getAffineConstantExpr(dividend.constant - divisor + 1);
      for (auto [source, factor] : dividend.terms)
        size =
            size + builder.getAffineDimExpr(llvm::find(sources, source) - sources.begin()) * factor;
      sizes.push_back(divisor == 1
                          ? size
                          : mlir::getAffineBinaryOpExpr(mlir::AffineExprKind::CeilDiv, size,
                                                        builder.getAffineConstantExpr(divisor)));
    }
    op.setFormula(mlir::AffineMap::get(sources.size(), 0, sizes, &context));
    op.setSourcesAttr(toArray(&context, sources));
  }
}

mlir::FileLineColLoc locate(mlir::MLIRContext *context, const Range &range) {
  return mlir::FileLineColLoc::get(context, range.file->path, range.line, range.column);
}

} // namespace weft::frontend
