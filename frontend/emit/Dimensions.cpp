#include "frontend/emit/Dimensions.h"

#include "dialect/IR/WeftOps.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::frontend {

using Kind = Dimension::Kind;

static bool repeats(const Dimension &earlier, Name name, const Dimension &later) {
  return later.kind != Kind::Subset && earlier.name.text.data() == name.text.data() &&
         earlier.kind == later.kind && earlier.limit == later.limit &&
         earlier.parts == later.parts &&
         (later.kind != Kind::Formula ||
          (earlier.start == later.start && earlier.size == later.size));
}

static int64_t sizeCode(const Dimension &dimension) {
  if (dimension.kind != Kind::Formula)
    return dimension.kind == Kind::Learned ? DimAttr::kLearned : DimAttr::kPerExample;
  if (dimension.size.isConstant())
    return dimension.size.constant;
  bool varies =
      llvm::any_of(dimension.size.terms, [](auto term) { return term.first.isPerExample(); });
  return varies ? DimAttr::kPerExample : DimAttr::kLearned;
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

void DimensionTable::emit(mlir::OpBuilder &builder) const {
  for (const Dimension &dimension : dimensions) {
    auto op = DimOp::create(builder, locate(&context, dimension.name.range), dimension.attr,
                            nullptr, nullptr, nullptr);
    if (dimension.kind != Kind::Formula || dimension.size.isConstant())
      continue;
    Dims sources;
    mlir::AffineExpr size = builder.getAffineConstantExpr(dimension.size.constant);
    for (auto [source, factor] : dimension.size.terms) {
      size = size + builder.getAffineDimExpr(sources.size()) * factor;
      sources.push_back(source);
    }
    op.setFormula(mlir::AffineMap::get(sources.size(), 0, size));
    op.setSourcesAttr(toArray(&context, sources));
  }
}

DimAttr withCopy(DimAttr dim, int copy) {
  return DimAttr::get(dim.getContext(), dim.getBaseName().str() + "$" + std::to_string(copy),
                      dim.getSize());
}

mlir::FileLineColLoc locate(mlir::MLIRContext *context, const Range &range) {
  return mlir::FileLineColLoc::get(context, range.file->path, range.line, range.column);
}

} // namespace weft::frontend
