// Built-ins that go by a dimension's positions: tensor literals, running sums and scatters.

#include "frontend/emit/Builtin.h"
#include "frontend/emit/Elementwise.h"
#include "frontend/emit/Shapes.h"

namespace weft::frontend {

namespace {

/// Builds a tensor from nested lists, by choosing among their items.
class Literal {
public:
  explicit Literal(const Call &call)
      : emitter(call.emitter), context(call.context), range(call[0].range) {}

  Term build(const Value &value, llvm::ArrayRef<DimAttr> dims) {
    Operand operand{value, range};
    if (dims.empty())
      return emitter.read(operand);
    const auto *list = operand.as<ListPtr>();
    if (!list || std::ssize((*list)->items) != dims.front().getSize())
      context.mismatch(operand, llvm::formatv("a list of {0} items, one for each position of {1}",
                                              dims.front().getSize(), spell(dims.front())));
    return choose((*list)->items, context.dims[dims.front()].start.constant, dims);
  }

private:
  Term choose(llvm::ArrayRef<Value> items, int64_t first, llvm::ArrayRef<DimAttr> dims) {
    if (items.size() == 1)
      return build(items.front(), dims.drop_front());
    int64_t half = std::ssize(items) / 2;
    Term isEarly =
        emitter.read({apply(emitter, "<", {{dims.front(), range}, {first + half, range}}), range});
    Term early = choose(items.take_front(half), first, dims);
    Term late = choose(items.drop_front(half), first + half, dims);
    return emitter.read({select(emitter, isEarly, early, late), range});
  }

  Emitter &emitter;
  Context &context;
  Range range;
};

Value tensorLiteral(const Call &call) {
  std::vector<Operand> named = {call[1]};
  llvm::append_range(named, call.rest);
  Dims dims = call.context.expectDims(named);
  for (DimAttr dim : dims)
    if (!dim.isStatic())
      call.fail(Fault::BadDimension,
                "a list cannot fill " + spell(dim) + ", whose size is not fixed");
  Term term = Literal(call).build(call[0].value, dims);
  Dims all = unite(subtract(term.dims(), dims), dims);
  return Tensor{call.emitter.materialize(term, term.element, defaultLayout(all)), term.bounds};
}

int64_t mostPositions(const Context &context, DimAttr dim) {
  if (dim.isStatic())
    return dim.getSize();
  auto limit = context.limits.find(dim.getBaseName().str());
  return limit == context.limits.end() ? INT32_MAX : limit->second;
}

/// Each pass adds up to 16 of the last pass's sums, so its time is linear in the length.
Value runningSum(const Call &call) {
  constexpr int64_t kRadix = 16;
  Emitter &emitter = call.emitter;
  Context &context = call.context;
  Range here = context.here;
  Term term = emitter.read(call[0]);
  DimAttr over = context.expectDim(call[1]);
  context.expectHas(call[0], term.dims(), over, call[1].range);
  if (context.dims[over].whole)
    context.mismatch(call[1], "a dimension without gaps; put a subset's rows back with 'else 0'");
  Element element = std::max(term.element, Element::Int);
  mlir::Value sums = emitter.materialize(term, element);
  for (int64_t stride = 1, most = mostPositions(context, over); stride < most; stride *= kRadix) {
    Dimension terms;
    terms.size = std::min(kRadix, llvm::divideCeilSigned(most, stride));
    DimAttr back = context.dims.declare({"cumsum", here}, terms);
    Operand distance{apply(emitter, "*", {{back, here}, {stride, here}}), here};
    Operand earlier{apply(emitter, "-", {call[1], distance}), here};
    Tensor window =
        index(emitter, {Tensor{sums}, here}, Subscript{call[1], earlier}, /*orZero=*/true);
    Dims kept = subtract(dimsOf(window.value), back);
    sums =
        emitter.create<ReduceOp>(emitter.tensorType(element, kept), Reduction::Sum, window.value);
  }
  return Tensor{emitter.materialize(emitter.read(sums), element, term.dims())};
}

Value scatter(const Call &call) {
  enum Slot : uint8_t { Updates, Index, Onto, Over };
  Emitter &emitter = call.emitter;
  Context &context = call.context;
  Term updates = emitter.read(call[Updates]), index = emitter.read(call[Index]);
  DimAttr onto = context.expectDim(call[Onto]);
  if (context.dims[onto].whole || context.dims[onto].start != 0)
    context.mismatch(call[Onto], "a dimension that starts at 0 and is no subset");
  Dims all = unite(index.dims(), updates.dims()), over = context.expectDims(call[Over]);
  for (DimAttr dim : over)
    context.expectHas(call[Index], all, dim, call[Over].range);
  Dims kept = subtract(all, over);
  if (llvm::is_contained(kept, onto))
    call.fail(Fault::RepeatedDimension, "the result would run over " + spell(onto) + " twice");
  // Rows stay whole, so that vectors run along them.
  return Tensor{emitter.create<ScatterAddOp>(
      emitter.tensorType(Element::Real,
                         defaultLayout(unite(intersect(index.dims(), kept), unite(onto, kept)))),
      emitter.materialize(updates, Element::Real, defaultLayout(all)),
      emitter.builder.getArrayAttr({onto}), emitter.materialize(index, Element::Int))};
}

} // namespace

std::vector<Builtin> listBuiltins() {
  return {
      {"tensor", {"items", "dim", "..."}, tensorLiteral},
      {"cumsum", {"x", "over"}, runningSum},
      {"scatter", {"x", "index", "onto", "over"}, scatter},
  };
}

} // namespace weft::frontend
