#include "frontend/emit/Elementwise.h"

#include "frontend/emit/Builtin.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace weft::frontend {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using FloatTest = arith::CmpFPredicate;
using IntTest = arith::CmpIPredicate;
using Emit = mlir::Value (*)(mlir::OpBuilder &, mlir::Location, mlir::ValueRange);

template <typename Op>
mlir::Value unary(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
  return Op::create(builder, loc, in[0]);
}

template <typename Op>
mlir::Value binary(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
  return Op::create(builder, loc, in[0], in[1]);
}

template <FloatTest OnReals, IntTest OnInts>
mlir::Value compare(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
  if (in[0].getType().isF32())
    return arith::CmpFOp::create(builder, loc, OnReals, in[0], in[1]);
  return arith::CmpIOp::create(builder, loc, OnInts, in[0], in[1]);
}

mlir::Value negateInt(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
  return arith::SubIOp::create(builder, loc, arith::ConstantIntOp::create(builder, loc, 0, 32),
                               in[0]);
}

mlir::Value absInt(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
  return arith::MaxSIOp::create(builder, loc, in[0], negateInt(builder, loc, in));
}

mlir::Value remainder(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
  mlir::Value quotient = binary<arith::FloorDivSIOp>(builder, loc, in);
  return arith::SubIOp::create(builder, loc, in[0],
                               arith::MulIOp::create(builder, loc, quotient, in[1]));
}

mlir::Value invert(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
  return arith::XOrIOp::create(builder, loc, in[0],
                               arith::ConstantOp::create(builder, loc, builder.getBoolAttr(true)));
}

Bounds subtractBounds(const Bounds &left, const Bounds &right) {
  return addBounds(left, negateBounds(right));
}

Bounds oppositeBounds(const Bounds &bounds, const Bounds & /*same*/) {
  return subtractBounds(Bounds::between(0, 0), bounds);
}

Bounds absoluteBounds(const Bounds &bounds, const Bounds & /*same*/) {
  Bounds result = maximumBounds(bounds, oppositeBounds(bounds, bounds));
  return result.upper.empty() ? Bounds() : maximumBounds(result, Bounds::between(0, 0));
}

/// Operands are widened to the widest of them, and at least to `least`, but may not pass `most`.
struct Domain {
  Element least, most;
  bool compares = false;
};
constexpr Domain kNumbers{Element::Int, Element::Real};
constexpr Domain kReals{Element::Real, Element::Real};
constexpr Domain kIntegers{Element::Int, Element::Int};
constexpr Domain kTruths{Element::Bool, Element::Bool};
constexpr Domain kCompared{Element::Int, Element::Real, true};

/// An operation of one operand gets it twice in `fold` and `bounds`.
struct Operation {
  llvm::StringLiteral name;
  size_t arity;
  Domain domain;
  double (*fold)(double, double);
  Emit emit;
  /// Where integers need another op than `emit`.
  Emit emitInt = nullptr;
  Bounds (*bounds)(const Bounds &, const Bounds &) = nullptr;
};

template <typename Function>
double folded(double a, double b) {
  return Function()(a, b);
}

template <double (*Function)(double)>
double foldedOne(double a, double /*same*/) {
  return Function(a);
}

const Operation kOperations[] = {
    {"+", 2, kNumbers, folded<std::plus<>>, binary<arith::AddFOp>, binary<arith::AddIOp>,
     addBounds},
    {"-", 2, kNumbers, folded<std::minus<>>, binary<arith::SubFOp>, binary<arith::SubIOp>,
     subtractBounds},
    {"*", 2, kNumbers, folded<std::multiplies<>>, binary<arith::MulFOp>, binary<arith::MulIOp>,
     multiplyBounds},
    {"-", 1, kNumbers, [](double a, double) { return -a; }, unary<arith::NegFOp>, negateInt,
     oppositeBounds},
    {"/", 2, kReals, folded<std::divides<>>, binary<arith::DivFOp>},
    {"**", 2, kReals, std::pow, binary<math::PowFOp>},
    {"//", 2, kIntegers, [](double a, double b) { return std::floor(a / b); },
     binary<arith::FloorDivSIOp>, nullptr, quotientBounds},
    {"%", 2, kIntegers, [](double a, double b) { return a - std::floor(a / b) * b; }, remainder,
     nullptr, remainderBounds},
    {"==", 2, kCompared, folded<std::equal_to<>>, compare<FloatTest::OEQ, IntTest::eq>},
    {"!=", 2, kCompared, folded<std::not_equal_to<>>, compare<FloatTest::UNE, IntTest::ne>},
    {"<", 2, kCompared, folded<std::less<>>, compare<FloatTest::OLT, IntTest::slt>},
    {"<=", 2, kCompared, folded<std::less_equal<>>, compare<FloatTest::OLE, IntTest::sle>},
    {">", 2, kCompared, folded<std::greater<>>, compare<FloatTest::OGT, IntTest::sgt>},
    {">=", 2, kCompared, folded<std::greater_equal<>>, compare<FloatTest::OGE, IntTest::sge>},
    {"and", 2, kTruths, folded<std::logical_and<>>, binary<arith::AndIOp>},
    {"or", 2, kTruths, folded<std::logical_or<>>, binary<arith::OrIOp>},
    {"not", 1, kTruths, [](double a, double) { return 1 - a; }, invert},
    {"maximum", 2, kNumbers, std::fmax, binary<arith::MaximumFOp>, binary<arith::MaxSIOp>,
     maximumBounds},
    {"minimum", 2, kNumbers, std::fmin, binary<arith::MinimumFOp>, binary<arith::MinSIOp>,
     minimumBounds},
    {"abs", 1, kNumbers, foldedOne<std::fabs>, unary<math::AbsFOp>, absInt, absoluteBounds},
    {"floor", 1, kReals, foldedOne<std::floor>, unary<math::FloorOp>},
    {"exp", 1, kReals, foldedOne<std::exp>, unary<math::ExpOp>},
    {"log", 1, kReals, foldedOne<std::log>, unary<math::LogOp>},
    {"sqrt", 1, kReals, foldedOne<std::sqrt>, unary<math::SqrtOp>},
    {"rsqrt", 1, kReals, [](double a, double) { return 1 / std::sqrt(a); }, unary<math::RsqrtOp>},
    {"sin", 1, kReals, foldedOne<std::sin>, unary<math::SinOp>},
    {"cos", 1, kReals, foldedOne<std::cos>, unary<math::CosOp>},
    {"tanh", 1, kReals, foldedOne<std::tanh>, unary<math::TanhOp>},
    {"erf", 1, kReals, foldedOne<std::erf>, unary<math::ErfOp>},
};

Value constantOf(Context &context, Element element, double number) {
  if (!std::isfinite(number) || (element == Element::Int && std::abs(number) > kMaxInteger))
    context.fail(Fault::Arithmetic, context.here, "this has no finite value, or is too large");
  if (element == Element::Real)
    return number;
  return element == Element::Int ? Value(static_cast<int64_t>(number)) : Value(number != 0);
}

/// Index arithmetic and masks pair their dimensions freely; reals may not.
void expectNoOuterProduct(Context &context, llvm::ArrayRef<Term> terms) {
  if (llvm::none_of(terms, [](const Term &term) {
        return term.element == Element::Real && !term.dims().empty();
      }))
    return;
  llvm::SmallVector<std::pair<Dims, Range>> shapes;
  for (const Term &term : terms)
    shapes.emplace_back(term.dims(), term.range);
  expectNested(context, shapes);
}

/// Makes a divisor safe where it is positive only if no dimension is empty.
Term positiveDivisor(Emitter &emitter, const Operand &operand, const Term &divisor) {
  Proof positive = divisor.bounds.atLeast(1);
  if (positive == Proof::None)
    emitter.context.fail(
        Fault::Arithmetic, divisor.range,
        "the divisor of a tensor must be known to be positive; use maximum(..., 1)");
  if (positive == Proof::Always)
    return divisor;
  Term safe = emitter.read(
      {apply(emitter, "maximum", {operand, {int64_t{1}, operand.range}}), operand.range});
  safe.bounds = divisor.bounds;
  return safe;
}

/// Small whole powers are products: they are exact, cheap, and defined for negative bases.
bool isSmallPower(const Term &exponent) {
  return !exponent.tensor && llvm::is_contained({1.0, 2.0, 3.0, 4.0}, exponent.number);
}

Tensor multiplyOut(Emitter &emitter, const Term &base, int exponent) {
  return {emitter.map(base, Element::Real,
                      [&](mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
                        mlir::Value product = in[0];
                        for (int factors = 1; factors < exponent; ++factors)
                          product = arith::MulFOp::create(builder, loc, product, in[0]);
                        return product;
                      })};
}

Value emitOperation(Emitter &emitter, const Operation &operation,
                    llvm::ArrayRef<Operand> operands) {
  Context &context = emitter.context;
  llvm::SmallVector<Term, 2> terms;
  Element element = operation.domain.least;
  for (const Operand &operand : operands) {
    element = std::max(element, terms.emplace_back(emitter.read(operand)).element);
    if (element > operation.domain.most)
      context.mismatch(operand,
                       spell(operation.domain.most) + " operands for '" + operation.name + "'");
  }
  bool isPower = operation.name == "**";
  if (llvm::none_of(terms, [](const Term &term) { return term.tensor != nullptr; })) {
    if (isPower && std::max(terms[0].element, terms[1].element) == Element::Int &&
        terms[1].number >= 0)
      element = Element::Int;
    return constantOf(context, operation.domain.compares ? Element::Bool : element,
                      operation.fold(terms.front().number, terms.back().number));
  }
  if (isPower && isSmallPower(terms[1]))
    return multiplyOut(emitter, terms[0], static_cast<int>(terms[1].number));
  if (operation.domain.most == Element::Int)
    terms[1] = positiveDivisor(emitter, operands[1], terms[1]);

  expectNoOuterProduct(context, terms);
  bool onInts = element == Element::Int;
  Tensor result{emitter.map(terms, llvm::SmallVector<Element>(terms.size(), element),
                            onInts && operation.emitInt ? operation.emitInt : operation.emit)};
  if (onInts && operation.bounds)
    result.bounds = operation.bounds(terms.front().bounds, terms.back().bounds);
  if (onInts && result.bounds.lower.empty() && result.bounds.upper.empty())
    for (mlir::Operation &scalar : *result.value.getDefiningOp<MapOp>().getBody())
      if (llvm::isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(scalar))
        scalar.setAttr(kWrapsAttr, emitter.builder.getUnitAttr());
  return result;
}

Value applyBuiltin(const Call &call) { return apply(call.emitter, call.name, call.arguments); }

Value clamp(const Call &call) {
  Term terms[] = {call.emitter.read(call[0]), call.emitter.read(call[1]),
                  call.emitter.read(call[2])};
  // For reals it is one op, since its gradient at the ends is not that of a maximum.
  if (llvm::any_of(terms, [](const Term &term) { return term.element == Element::Real; }) &&
      llvm::any_of(terms, [](const Term &term) { return term.tensor != nullptr; })) {
    expectNoOuterProduct(call.context, terms);
    return Tensor{
        call.emitter.map(terms, {Element::Real, Element::Real, Element::Real},
                         [](mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
                           return math::ClampFOp::create(builder, loc, in[0], in[1], in[2]);
                         })};
  }
  Operand raised{apply(call.emitter, "maximum", {call[0], call[1]}), call[0].range};
  return apply(call.emitter, "minimum", {raised, call[2]});
}

Value selectBuiltin(const Call &call) {
  if (const auto *known = call[0].as<bool>())
    return call[*known ? 1 : 2].value;
  Term terms[] = {readCondition(call.emitter, call[0]), call.emitter.read(call[1]),
                  call.emitter.read(call[2])};
  expectNoOuterProduct(call.context, terms);
  return select(call.emitter, terms[0], terms[1], terms[2]);
}

Value toReal(const Call &call) {
  Term term = call.emitter.read(call[0]);
  return term.tensor ? Value(Tensor{call.emitter.materialize(term, Element::Real)}) : term.number;
}

Value toInt(const Call &call) {
  Term term = call.emitter.read(call[0]);
  if (!term.tensor)
    return constantOf(call.context, Element::Int, std::trunc(term.number));
  if (term.element != Element::Real)
    return Tensor{call.emitter.materialize(term, Element::Int), term.bounds};
  return Tensor{call.emitter.map(
      term, Element::Real, [](mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
        return arith::FPToSIOp::create(builder, loc, builder.getI32Type(), in[0]);
      })};
}

Value toBool(const Call &call) {
  return apply(call.emitter, "!=", {call[0], {int64_t{0}, call[0].range}});
}

Value stopGradient(const Call &call) {
  Term term = call.emitter.read(call[0]);
  if (!term.tensor || term.element != Element::Real)
    return call[0].value;
  return Tensor{call.emitter.create<StopGradientOp>(term.tensor.getType(), term.tensor)};
}

} // namespace

Value apply(Emitter &emitter, llvm::StringRef name, llvm::ArrayRef<Operand> operands) {
  Context &context = emitter.context;
  if (const auto *text = operands[0].as<std::string>(); text && (name == "==" || name == "!="))
    return (*text == context.expect<std::string>(operands[1], "a string")) == (name == "==");
  const Operation *operation = llvm::find_if(kOperations, [&](const Operation &candidate) {
    return candidate.name == name && candidate.arity == operands.size();
  });
  if (operation == std::end(kOperations))
    context.fail(Fault::Misplaced, context.here,
                 "'++' makes a dimension, in a 'dim' declaration; join(...) joins tensors");
  return emitOperation(emitter, *operation, operands);
}

Tensor select(Emitter &emitter, const Term &condition, const Term &ifTrue, const Term &ifFalse) {
  Element element = std::max(ifTrue.element, ifFalse.element);
  return {emitter.map({condition, ifTrue, ifFalse}, {Element::Bool, element, element},
                      [](mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange in) {
                        return arith::SelectOp::create(builder, loc, in[0], in[1], in[2]);
                      }),
          eitherBounds(ifTrue.bounds, ifFalse.bounds)};
}

Term readCondition(Emitter &emitter, const Operand &operand) {
  Term term = emitter.read(operand);
  if (term.element != Element::Bool)
    emitter.context.mismatch(operand, "a condition");
  return term;
}

void expectNested(Context &context, llvm::ArrayRef<std::pair<Dims, Range>> shapes) {
  const auto &[widest, widestRange] = *std::ranges::max_element(
      shapes, {}, [](const std::pair<Dims, Range> &shape) { return shape.first.size(); });
  for (const auto &[dims, range] : shapes)
    if (!weft::includes(widest, dims))
      context.fail(Fault::OuterProduct, range,
                   llvm::formatv("this runs over {0} and the other operand over {1}, so neither "
                                 "contains the other; if every pair is meant, use broadcast or dot",
                                 spell(dims), spell(widest)),
                   {{widestRange, "this has no " + spell(subtract(dims, widest).front())}});
}

std::vector<Builtin> elementwiseBuiltins() {
  std::vector<Builtin> builtins = {
      {"clamp", {"x", "low", "high"}, clamp},
      {"select", {"condition", "a", "b"}, selectBuiltin},
      {"real", {"x"}, toReal},
      {"int", {"x"}, toInt},
      {"bool", {"x"}, toBool},
      {"stop_gradient", {"x"}, stopGradient},
  };
  for (const Operation &operation : kOperations) {
    if (!llvm::isAlpha(operation.name.front()) || operation.domain.most == Element::Bool)
      continue;
    builtins.push_back({operation.name, {"x", "y"}, applyBuiltin});
    builtins.back().slots.resize(operation.arity);
  }
  return builtins;
}

} // namespace weft::frontend
