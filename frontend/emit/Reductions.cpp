#include "frontend/emit/Builtin.h"
#include "frontend/emit/Elementwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cfloat>
#include <cmath>

namespace weft::frontend {
namespace {

/// The operand of a reduction, its `where:` if any, and the dimensions that go.
struct Reduced {
  Term input;
  std::optional<Term> visible;
  Dims removed;
};

/// With nothing in `over`, all dimensions go.
Reduced readReduced(const Call &call, const Operand &where, llvm::ArrayRef<Operand> over) {
  Reduced reduced{call.emitter.read(call[0]), std::nullopt, {}};
  Dims dims(reduced.input.dims());
  if (where.isGiven()) {
    reduced.visible = readCondition(call.emitter, where);
    dims = unite(dims, reduced.visible->dims());
  }
  reduced.removed = over.empty() ? dims : call.context.expectDims(over);
  for (const Operand &named : over)
    for (DimAttr dim : call.context.expectDims(named))
      call.context.expectHas(call[0], dims, dim, named.range);
  return reduced;
}

Reduced readReduced(const Call &call) { return readReduced(call, call[1], call.rest); }

/// With `largest` for the size of a real's extremes.
Term neutral(Reduction kind, Element element, double largest, Range range) {
  bool real = element == Element::Real;
  double highest = real ? largest : double{INT32_MAX};
  double lowest = real ? -largest : double{INT32_MIN};
  return {element,
          nullptr,
          kind == Reduction::Sum   ? 0
          : kind == Reduction::Max ? lowest
                                   : highest,
          {},
          range};
}

Tensor emitReduction(Emitter &emitter, Reduction kind, const Reduced &reduced) {
  Element element = std::max(reduced.input.element, Element::Int);
  mlir::Value input = reduced.visible
                          ? select(emitter, *reduced.visible, reduced.input,
                                   neutral(kind, element, INFINITY, reduced.input.range))
                                .value
                          : emitter.materialize(reduced.input, element);
  if (reduced.removed.empty())
    return {input};
  TensorType type = emitter.tensorType(element, subtract(dimsOf(input), reduced.removed));
  Tensor result{emitter.create<ReduceOp>(type, kind, input)};
  if (kind != Reduction::Sum && !reduced.visible) {
    result.bounds = reduced.input.bounds;
    if (llvm::any_of(reduced.removed, std::mem_fn(&DimAttr::isPerExample)))
      result.bounds.holdUnlessEmpty();
  }
  return result;
}

/// How many elements each result is made from. It is a real if 32 bits may not hold it.
Operand countElements(Emitter &emitter, const Reduced &reduced) {
  Range here = emitter.context.here;
  Operand count{int64_t{1}, here};
  Dims unmasked = reduced.removed;
  if (reduced.visible) {
    Dims masked = intersect(reduced.removed, reduced.visible->dims());
    count.value = emitReduction(emitter, Reduction::Sum, {*reduced.visible, std::nullopt, masked});
    unmasked = subtract(unmasked, masked);
  }
  if (reduced.removed.size() > 1)
    count.value = apply(emitter, "*", {count, {1.0, here}});
  for (DimAttr dim : unmasked)
    count.value =
        apply(emitter, "*", {count, {emitter.evaluate(emitter.context.dims[dim].size), here}});
  return count;
}

Value sum(const Call &call) {
  return emitReduction(call.emitter, Reduction::Sum, readReduced(call));
}

/// With nothing visible it is the extreme finite value, so that a product with 0 still clears it.
template <Reduction Kind>
Value extreme(const Call &call) {
  Emitter &emitter = call.emitter;
  Range here = call.context.here;
  Reduced reduced = readReduced(call);
  Tensor result = emitReduction(emitter, Kind, reduced);
  if (reduced.input.element != Element::Real || !reduced.visible)
    return result;
  llvm::SaveAndRestore stage(call.context.stage,
                             emitter.builder.getStringAttr(call.context.stage.str() + ".guard"));
  Operand hasAny{apply(emitter, ">", {countElements(emitter, reduced), {int64_t{0}, here}}), here};
  return select(emitter, emitter.read(hasAny), emitter.read(result.value),
                neutral(Kind, Element::Real, FLT_MAX, here));
}

Value mean(const Call &call) {
  Emitter &emitter = call.emitter;
  Range here = call.context.here;
  Reduced reduced = readReduced(call);
  // Integers would wrap on the way. Truth values are counted exactly.
  if (reduced.input.element == Element::Int)
    reduced.input = emitter.read(emitter.materialize(reduced.input, Element::Real));
  Operand total{emitReduction(emitter, Reduction::Sum, reduced), here};
  Operand count = countElements(emitter, reduced);
  count.value = apply(emitter, "maximum", {count, {int64_t{1}, here}});
  return apply(emitter, "/", {total, count});
}

Value softmax(const Call &call) {
  Emitter &emitter = call.emitter;
  Term input = emitter.read(call[0]);
  DimAttr over = call.context.expectDim(call[1]);
  call.context.expectHas(call[0], input.dims(), over, call[1].range);
  llvm::SmallVector<mlir::Value> operands{emitter.materialize(input, Element::Real)};
  if (call[2].isGiven())
    operands.push_back(emitter.materialize(readCondition(emitter, call[2]), Element::Bool));
  return Tensor{emitter.create<SoftmaxOp>(emitter.tensorType(Element::Real, alignedDims(operands)),
                                          operands[0], over,
                                          call[2].isGiven() ? operands[1] : nullptr)};
}

Value logSumExp(const Call &call) {
  Emitter &emitter = call.emitter;
  std::vector<Operand> over = {call[1]};
  llvm::append_range(over, call.rest);
  Reduced reduced = readReduced(call, call[2], over);
  llvm::SmallVector<mlir::Value> operands{emitter.materialize(reduced.input, Element::Real)};
  if (reduced.visible)
    operands.push_back(emitter.materialize(*reduced.visible, Element::Bool));
  Dims kept = subtract(alignedDims(operands), reduced.removed);
  return Tensor{emitter.create<LogSumExpOp>(emitter.tensorType(Element::Real, kept), operands[0],
                                            reduced.visible ? operands[1] : nullptr)};
}

/// The operands come first and the dimensions last; the first two are always operands.
Value dot(const Call &call) {
  Emitter &emitter = call.emitter;
  llvm::ArrayRef<Operand> more = llvm::ArrayRef(call.rest).take_until(
      [](const Operand &operand) { return operand.as<DimAttr>() || operand.as<ListPtr>(); });
  llvm::ArrayRef<Operand> named = llvm::ArrayRef(call.rest).drop_front(more.size());

  llvm::SmallVector<mlir::Value> factors;
  Dims dims;
  for (const Operand &operand : llvm::concat<const Operand>(call.arguments, more)) {
    factors.push_back(emitter.materialize(emitter.read(operand), Element::Real));
    dims = unite(dims, dimsOf(factors.back()));
  }
  Dims removed = call.context.expectDims(named);
  for (const Operand &name : named) {
    for (DimAttr dim : call.context.expectDims(name)) {
      auto has = [&](mlir::Value factor) { return typeOf(factor).has(dim); };
      if (llvm::count_if(factors, has) >= 2)
        continue;
      size_t lacking = llvm::find_if_not(factors, has) - factors.begin();
      call.context.expectHas(lacking < 2 ? call[lacking] : more[lacking - 2],
                             dimsOf(factors[lacking]), dim, name.range);
    }
  }

  TensorType type = emitter.tensorType(Element::Real, defaultLayout(subtract(dims, removed)));
  if (!removed.empty())
    return Tensor{emitter.create<ContractOp>(type, factors)};
  // With nothing to sum this is elementwise, and can fuse with its neighbours.
  mlir::Value product = factors[0];
  for (mlir::Value factor : llvm::drop_begin(factors))
    product =
        emitter.map({emitter.read(product), emitter.read(factor)}, {Element::Real, Element::Real},
                    [](mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
                      return mlir::arith::MulFOp::create(builder, loc, in[0], in[1]);
                    });
  product.setType(type);
  return Tensor{product};
}

} // namespace

std::vector<Builtin> reductionBuiltins() {
  return {
      {"sum", {"x", "...", "where?"}, sum},
      {"max", {"x", "...", "where?"}, extreme<Reduction::Max>},
      {"min", {"x", "...", "where?"}, extreme<Reduction::Min>},
      {"mean", {"x", "...", "where?"}, mean},
      {"softmax", {"x", "over", "where?"}, softmax},
      {"logsumexp", {"x", "over", "...", "where?"}, logSumExp},
      {"dot", {"a", "b", "..."}, dot},
  };
}

} // namespace weft::frontend
