#include "frontend/emit/Shapes.h"

#include "frontend/emit/Builtin.h"
#include "frontend/emit/Elementwise.h"

namespace weft::frontend {
namespace {

/// The dimensions of the result, if the subscripts do no more than give axes other names.
std::optional<Dims> asRenaming(Context &context, llvm::ArrayRef<DimAttr> source,
                               llvm::ArrayRef<Subscript> subscripts) {
  Dims renamed(source);
  for (const Subscript &subscript : subscripts) {
    DimAttr from = *subscript.dim.as<DimAttr>();
    const auto *to = subscript.index.as<DimAttr>();
    if (!to || !sameRange(context, from, *to))
      return std::nullopt;
    renamed[llvm::find(source, from) - source.begin()] = *to;
  }
  auto isRepeated = [&](DimAttr dim) { return llvm::count(renamed, dim) > 1; };
  return llvm::any_of(renamed, isRepeated) ? std::nullopt : std::optional(renamed);
}

/// An order that another tensor has is kept, so that the two are read alike, if it has rows first.
Dims keptLayout(const Dims &dims) {
  return !dims.empty() && dims.front().isPerExample() ? dims : defaultLayout(dims);
}

Value size(const Call &call) {
  Operand product{int64_t{1}, call[0].range};
  for (auto [position, dim] : llvm::enumerate(call.context.expectDims(call[0]))) {
    Operand factor{call.emitter.evaluate(call.context.dims[dim].size), call[0].range};
    product.value = position == 0 ? factor.value : apply(call.emitter, "*", {product, factor});
  }
  return product.value;
}

const Dimension &expectRange(const Call &call) {
  const Dimension &dimension = call.context.dims[call.context.expectDim(call[0])];
  if (dimension.whole)
    call.context.mismatch(call[0],
                          "a dimension without gaps; min and max give the ends of a subset");
  return dimension;
}

Value first(const Call &call) { return call.emitter.evaluate(expectRange(call).start); }

Value last(const Call &call) { return call.emitter.evaluate(expectRange(call).last()); }

Value shape(const Call &call) {
  // A parameter has a shape even where it cannot be read.
  Dims dims = call[0].as<Global *>() ? dimsIn(call[0]) : Dims(call.emitter.read(call[0]).dims());
  return makeList({dims.begin(), dims.end()});
}

Value distinct(const Call &call) {
  return copyApartFrom(call.context.expectDim(call[0]), call.context.expectDims(call[1]));
}

Value isConstant(const Call &call) { return spellConstant(call[0].value).has_value(); }

Value positionOf(const Call &call) {
  const auto &name = call.context.expect<std::string>(call[0], "a label's name in quotes");
  DimAttr dim = call.context.expectDim(call[1]);
  const Dimension &dimension = call.context.dims[dim];
  if (dimension.kind != Dimension::Kind::Learned)
    call.context.mismatch(call[1], "a learned dimension, whose positions have names");
  if (!call.emitter.seesExamples())
    call.fail(Fault::Misplaced,
              "'position_of' is known only in an entry or a task, outside its optimiser");
  return Tensor{call.emitter.namedPosition(dim, name), dimension.positions()};
}

Value requireNew(const Call &call) {
  Dims has = dimsIn(call[0]);
  if (call[1].isGiven())
    has = subtract(has, call.context.expectDims(call[1]));
  if (Dims both = intersect(call.context.expectDims(call.rest), has); !both.empty())
    call.fail(Fault::RepeatedDimension,
              llvm::formatv("the result would have {0} twice, since {1} has it already; rename "
                            "that one first, as with [{0}: {0}']",
                            spell(both[0]), describe(call[0].value)));
  return Nothing();
}

Value broadcast(const Call &call) {
  Term term = call.emitter.read(call[0]);
  Dims added = subtract(call.context.expectDims(call.rest), term.dims());
  return Tensor{
      call.emitter.materialize(term, term.element, defaultLayout(unite(term.dims(), added))),
      term.bounds};
}

Value random(const Call &call) {
  return Tensor{call.emitter.uniform(keptLayout(call.context.expectDims(call.rest)))};
}

Value join(const Call &call) {
  Context &context = call.context;
  DimAttr whole = context.expectDim(call[0]);
  const Dimension &dimension = context.dims[whole];
  if (dimension.parts.size() != call.rest.size() || call.rest.empty())
    context.fail(
        Fault::Arguments, context.here,
        llvm::formatv("join needs a piece for each part that '++' gave {0} ({1}), but has {2}",
                      spell(whole), dimension.parts.size(), call.rest.size()),
        {{dimension.name.range, "it is declared here"}});

  std::vector<Term> terms;
  std::vector<std::pair<Dims, Range>> others;
  Element element = Element::Bool;
  Dims dims{whole};
  for (auto [part, piece] : llvm::zip_equal(dimension.parts, call.rest)) {
    const Term &term = terms.emplace_back(call.emitter.read(piece));
    others.emplace_back(subtract(term.dims(), part), piece.range);
    if (Dims stray = intersect(others.back().first, unite(dimension.parts, whole)); !stray.empty())
      context.fail(Fault::MissingDimension, piece.range,
                   llvm::formatv("this piece fills the part {0}, but runs over {1}", spell(part),
                                 spell(stray[0])),
                   {{dimension.name.range, "the parts are declared here"}});
    element = std::max(element, term.element);
    dims = unite(dims, others.back().first);
  }
  if (element == Element::Real)
    expectNested(context, others);

  llvm::SmallVector<mlir::Value> pieces;
  Bounds bounds = terms[0].bounds;
  for (const Term &term : terms) {
    pieces.push_back(call.emitter.materialize(term, element));
    bounds = eitherBounds(bounds, term.bounds);
  }
  return Tensor{call.emitter.create<JoinOp>(call.emitter.tensorType(element, defaultLayout(dims)),
                                            whole, toArray(whole.getContext(), dimension.parts),
                                            pieces),
                bounds};
}

} // namespace

bool sameRange(Context &context, DimAttr first, DimAttr second) {
  return first.getBaseName() == second.getBaseName() ||
         (first.isStatic() && first.getSize() == second.getSize() &&
          context.dims[first].start == context.dims[second].start);
}

Proof expectPositions(Context &context, const Term &index, DimAttr dim, llvm::StringRef advice) {
  const Dimension &dimension = context.dims[dim];
  if (dimension.whole)
    context.fail(Fault::IndexRange, index.range,
                 "the subset " + spell(dim) +
                     " may lack this position; add 'else 0' after the bracket");
  const Bounds &bounds = index.bounds;
  Proof proof = std::min(bounds.atLeast(dimension.start, index.dims()),
                         bounds.atMost(dimension.last(), index.dims()));
  if (proof != Proof::None)
    return proof;
  std::string known = "may be any integer";
  if (!bounds.lower.empty() && !bounds.upper.empty())
    known = bounds.lower[0].spell() == bounds.upper[0].spell()
                ? "is " + bounds.lower[0].spell()
                : "runs from " + bounds.lower[0].spell() + " to " + bounds.upper[0].spell();
  else if (!bounds.lower.empty() || !bounds.upper.empty())
    known = bounds.lower.empty() ? "has no lower bound" : "has no upper bound";
  context.fail(Fault::IndexRange, index.range,
               llvm::formatv("this index {0}, but {1} runs from {2} to {3}; {4}", known, spell(dim),
                             dimension.start.spell(), dimension.last().spell(), advice));
}

mlir::Value fromStart(Emitter &emitter, const Operand &index, DimAttr dim) {
  const Linear &start = emitter.context.dims[dim].start;
  Operand shifted = index;
  if (DimAttr whole = emitter.context.dims[dim].whole) {
    Tensor place = frontend::index(emitter, {Tensor{emitter.placesIn(dim)}, index.range},
                                   Subscript{{whole, index.range}, index}, /*orZero=*/true);
    shifted.value = apply(emitter, "-", {{place, index.range}, {int64_t{1}, index.range}});
  }
  if (start != 0)
    shifted.value = apply(emitter, "-", {index, {emitter.evaluate(start), index.range}});
  return emitter.materialize(emitter.read(shifted), Element::Int);
}

Tensor index(Emitter &emitter, const Operand &source, llvm::ArrayRef<Subscript> subscripts,
             bool orZero) {
  Context &context = emitter.context;
  Term term = emitter.read(source);
  std::vector<Operand> labels;
  for (const Subscript &subscript : subscripts) {
    context.expectHas(source, term.dims(), context.expectDim(subscript.dim), subscript.dim.range);
    labels.push_back(subscript.dim);
  }
  context.expectDims(labels);
  if (std::optional<Dims> renamed = asRenaming(context, term.dims(), subscripts)) {
    TensorType type = emitter.tensorType(term.element, *renamed);
    return {term.dims() == llvm::ArrayRef(*renamed) ? term.tensor
                                                    : emitter.create<RenameOp>(type, term.tensor),
            term.bounds};
  }

  Bounds bounds = orZero ? eitherBounds(term.bounds, Bounds::between(0, 0)) : term.bounds;
  Dims gathered;
  llvm::SmallVector<mlir::Value> indices;
  Proof inRange = orZero ? Proof::None : Proof::Always;
  for (const auto &[label, position] : subscripts) {
    DimAttr dim = *label.as<DimAttr>();
    if (position.as<DimAttr>() && *position.as<DimAttr>() == dim)
      continue;
    Term at = emitter.read(position);
    if (at.element == Element::Real)
      context.mismatch(position, "an integer index");
    if (!orZero)
      inRange =
          std::min(inRange, expectPositions(context, at, dim,
                                            "add 'else 0' after the bracket, or clamp the index"));
    gathered.push_back(dim);
    indices.push_back(fromStart(emitter, position, dim));
  }
  if (inRange == Proof::UnlessEmpty)
    bounds.holdUnlessEmpty();

  // An index's dimensions take the place of the one that it reads.
  Dims dims;
  for (DimAttr dim : term.dims()) {
    const DimAttr *found = llvm::find(gathered, dim);
    dims = unite(dims, found == gathered.end() ? llvm::ArrayRef(dim)
                                               : dimsOf(indices[found - gathered.begin()]));
  }
  return {emitter.create<GatherOp>(emitter.tensorType(term.element, keptLayout(dims)), term.tensor,
                                   toArray(context.module.getContext(), gathered), indices,
                                   inRange != Proof::Always),
          bounds};
}

std::vector<Builtin> shapeBuiltins() {
  return {
      {"size", {"dims"}, size},
      {"first", {"dim"}, first},
      {"last", {"dim"}, last},
      {"shape", {"x"}, shape},
      {"distinct", {"dim", "from"}, distinct},
      {"is_constant", {"x"}, isConstant},
      {"position_of", {"name", "dim"}, positionOf},
      {"require_new", {"x", "...", "except?"}, requireNew},
      {"broadcast", {"x", "..."}, broadcast},
      {"random", {"..."}, random},
      {"join", {"dim", "..."}, join},
  };
}

} // namespace weft::frontend
