#include "dialect/Transforms/MeanField/IndexForms.h"

#include "dialect/IR/Rewriting.h"

#include <numeric>

using namespace mlir;

namespace weft::meanfield {

static std::optional<Form> formOf(Attribute constant) {
  auto integer = dyn_cast<IntegerAttr>(constant);
  if (!integer)
    return std::nullopt;
  const APInt &bits = integer.getValue();
  return Form{bits.getBitWidth() == 1 ? int64_t{bits.getBoolValue()} : bits.getSExtValue()};
}

static Interval anyOf(Type type) { return type.isInteger(1) ? Interval{0, 1} : Interval(); }

static bool isSmall(const Form &form) {
  return llvm::isInt<32>(form.constant) &&
         llvm::all_of(llvm::make_second_range(form.multiples), llvm::isInt<32>);
}

Form Form::plus(const Form &other, int64_t times) const {
  Form sum = *this;
  sum.constant += times * other.constant;
  for (auto [unknown, multiple] : other.multiples)
    sum.multiples[unknown] += times * multiple;
  std::erase_if(sum.multiples, [](const auto &entry) { return entry.second == 0; });
  return sum;
}

Form IndexForms::unknown(Interval range) {
  if (range.low == range.high)
    return {static_cast<int64_t>(range.low)};
  ranges.push_back(range);
  return {0, {{static_cast<int>(ranges.size() - 1), 1}}};
}

Point IndexForms::anywhereIn(ArrayRef<DimAttr> dims) {
  Point point;
  for (DimAttr dim : dims)
    point[dim] = unknown({0, dim.isStatic() ? static_cast<double>(dim.getSize() - 1) : HUGE_VAL});
  return point;
}

Interval IndexForms::rangeOf(const Form &form) const {
  Interval range{static_cast<double>(form.constant), static_cast<double>(form.constant)};
  for (auto [unknown, multiple] : form.multiples) {
    auto times = static_cast<double>(multiple);
    range.low += times * (times > 0 ? ranges[unknown].low : ranges[unknown].high);
    range.high += times * (times > 0 ? ranges[unknown].high : ranges[unknown].low);
  }
  return range;
}

Form IndexForms::rewrite(const Form &form) const {
  Form result{form.constant};
  for (auto [unknown, multiple] : form.multiples) {
    auto found = supposed.find(unknown);
    result =
        result.plus(found == supposed.end() ? Form{0, {{unknown, 1}}} : found->second, multiple);
  }
  return result;
}

bool IndexForms::supposeZero(Form form) {
  form = rewrite(form);
  int64_t divisor = 0;
  for (int64_t multiple : llvm::make_second_range(form.multiples))
    divisor = std::gcd(divisor, multiple);
  if (auto [low, high] = rangeOf(form);
      low > 0 || high < 0 || (divisor != 0 && form.constant % divisor != 0))
    return false;
  // The latest unknown is solved for, since it may be a function of the earlier ones.
  for (auto [unknown, multiple] : llvm::reverse(form.multiples)) {
    if (std::abs(multiple) != 1)
      continue;
    supposed[unknown] = Form{0, {{unknown, 1}}}.plus(form, -multiple);
    for (Form &earlier : llvm::make_second_range(supposed))
      earlier = rewrite(earlier);
    elements.clear();
    break;
  }
  return true;
}

Form IndexForms::opaque(const Key &key, Interval range) {
  auto [entry, isNew] = unknowns.try_emplace(key);
  if (isNew)
    entry->second = unknown(range);
  return rewrite(entry->second);
}

Form IndexForms::at(Value tensor, const Point &point) {
  std::vector<Form> coordinates;
  for (DimAttr dim : dimsOf(tensor))
    coordinates.push_back(rewrite(point.at(dim)));
  Key key{tensor.getAsOpaquePointer(), nullptr, coordinates};
  if (auto known = elements.find(key); known != elements.end())
    return known->second;
  return elements[key] = compute(tensor, point, key);
}

Form IndexForms::compute(Value tensor, const Point &point, const Key &key) {
  Operation *op = tensor.getDefiningOp();
  Interval range = anyOf(typeOf(tensor).getElementType());
  if (!op || typeOf(tensor).getElementType().isF32())
    return opaque(key, range);
  if (auto constant = dyn_cast<ConstantOp>(op))
    return formOf(constant.getValue()).value_or(Form());
  if (auto iota = dyn_cast<IotaOp>(op))
    return rewrite(point.at(iota.getDim()));
  if (auto size = dyn_cast<SizeOp>(op))
    return opaque({size.getDim().getAsOpaquePointer(), nullptr, {}}, range);
  if (auto map = dyn_cast<MapOp>(op))
    return computeMap(map, point);
  if (auto gather = dyn_cast<GatherOp>(op); isa<RenameOp>(op) || (gather && !gather.getOrZero()))
    return at(op->getOperand(0), atSource(op, point));
  // Equal reads of one tensor are one unknown, whichever ops make them.
  if (auto gather = dyn_cast<GatherOp>(op)) {
    Point source = atSource(op, point);
    std::vector<Form> coordinates;
    for (DimAttr dim : dimsOf(gather.getSource()))
      coordinates.push_back(rewrite(source.at(dim)));
    return opaque({gather.getSource().getAsOpaquePointer(), op->getContext(), coordinates}, range);
  }
  return opaque(key, range);
}

Form IndexForms::computeMap(MapOp map, const Point &point) {
  DenseMap<Value, Form> scalars;
  for (auto [input, argument] : llvm::zip_equal(map.getInputs(), map.getBody()->getArguments()))
    scalars[argument] = at(input, point);
  for (Operation &op : map.getBody()->without_terminator()) {
    std::vector<Form> in;
    for (Value operand : op.getOperands())
      in.push_back(scalars.at(operand));
    std::optional<Form> form = computeScalar(&op, in);
    if (!form || !isSmall(*form))
      form = opaque(
          {op.getName().getAsOpaquePointer(), op.getAttrDictionary().getAsOpaquePointer(), in},
          rangeOfScalar(&op, in));
    scalars[op.getResult(0)] = *form;
  }
  return scalars.at(yieldedBy(map));
}

void IndexForms::noteOpen(const Form &form) {
  if (form.multiples.size() == 1)
    hinges.insert(form.multiples.begin()->first);
}

std::optional<bool> IndexForms::isPositive(const Form &form) {
  auto [low, high] = rangeOf(form);
  if (low > 0 || high <= 0)
    return low > 0;
  noteOpen(form);
  return std::nullopt;
}

std::optional<bool> IndexForms::compare(arith::CmpIPredicate predicate, const Form &a,
                                        const Form &b) {
  using Test = arith::CmpIPredicate;
  Form difference = a.minus(b);
  switch (predicate) {
  case Test::sgt:
    return isPositive(difference);
  case Test::sge:
    return isPositive(difference.plus({1}));
  case Test::slt:
  case Test::sle:
    return compare(predicate == Test::slt ? Test::sgt : Test::sge, b, a);
  default:
    if (isPositive(difference) == true || isPositive(b.minus(a)) == true)
      return predicate == Test::ne;
    return difference.is(0) ? std::optional(predicate == Test::eq) : std::nullopt;
  }
}

Interval IndexForms::rangeOfScalar(Operation *op, ArrayRef<Form> in) {
  if (!isa<arith::FloorDivSIOp>(op) || !in[1].isConstant() || in[1].constant <= 0)
    return anyOf(op->getResult(0).getType());
  auto [low, high] = rangeOf(in[0]);
  auto divisor = static_cast<double>(in[1].constant);
  noteOpen(in[0]);
  return {std::floor(low / divisor), std::floor(high / divisor)};
}

std::optional<Form> IndexForms::computeScalar(Operation *op, ArrayRef<Form> in) {
  using Result = std::optional<Form>;
  auto choose = [](std::optional<bool> first, const Form &a, const Form &b) {
    return first ? Result(*first ? a : b) : std::nullopt;
  };
  auto extreme = [&](const Form &larger, const Form &smaller) {
    if (isPositive(in[0].minus(in[1]).plus({1})) == true)
      return Result(larger);
    return isPositive(in[0].minus(in[1])) == false ? Result(smaller) : std::nullopt;
  };
  // One operand that is `deciding` settles the result, and one that is not leaves the other.
  auto connect = [&](int64_t deciding) -> Result {
    for (size_t side : {0, 1})
      if (in[side].isConstant() && op->getResult(0).getType().isInteger(1))
        return in[side].is(deciding) ? in[side] : in[1 - side];
    return std::nullopt;
  };
  return TypeSwitch<Operation *, Result>(op)
      .Case([](arith::ConstantOp constant) { return formOf(constant.getValue()); })
      .Case([&](arith::ExtUIOp) { return in[0]; })
      .Case([&](arith::AddIOp) { return in[0].plus(in[1]); })
      .Case([&](arith::SubIOp) { return in[0].minus(in[1]); })
      .Case([&](arith::MulIOp) -> Result {
        for (size_t side : {0, 1})
          if (in[side].isConstant())
            return Form().plus(in[1 - side], in[side].constant);
        return std::nullopt;
      })
      .Case([&](arith::MaxSIOp) { return extreme(in[0], in[1]); })
      .Case([&](arith::MinSIOp) { return extreme(in[1], in[0]); })
      .Case([&](arith::CmpIOp test) {
        return choose(compare(test.getPredicate(), in[0], in[1]), {1}, {0});
      })
      .Case([&](arith::SelectOp) { return choose(isPositive(in[0]), in[1], in[2]); })
      .Case([&](arith::AndIOp) { return connect(0); })
      .Case([&](arith::OrIOp) { return connect(1); })
      .Case([&](arith::XOrIOp invert) {
        return invert.getType().isInteger(1) && in[1].is(1) ? Result(in[1].minus(in[0]))
                                                            : std::nullopt;
      })
      .Default(std::nullopt);
}

Point IndexForms::atSource(Operation *view, const Point &point) {
  Point source = point;
  if (auto gather = dyn_cast<GatherOp>(view))
    for (auto [dim, index] : llvm::zip_equal(toDims(gather.getDims()), gather.getIndices()))
      source[dim] = at(index, point);
  else
    for (auto [from, to] : llvm::zip_equal(dimsOf(view->getOperand(0)), dimsOf(view->getResult(0))))
      source[from] = point.at(to);
  return source;
}

Point IndexForms::atVariable(Value use, Point point) {
  for (; !use.getDefiningOp<VariableOp>(); use = use.getDefiningOp()->getOperand(0))
    point = atSource(use.getDefiningOp(), point);
  return point;
}

} // namespace weft::meanfield
