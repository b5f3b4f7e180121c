#include "frontend/check/Sizes.h"

namespace weft::frontend {

namespace {

class SizeReader {
public:
  SizeReader(Evaluator &evaluator, Scope &scope)
      : evaluator(evaluator), context(evaluator.context), scope(scope) {}

  bool varies(const Expr &expr) {
    if (expr.kind == Expr::Kind::Name)
      return evaluator.evaluate(expr, scope).as<Tensor>() != nullptr;
    if (std::optional<Linear> size = sizeIn(expr))
      return !size->isConstant();
    bool isArithmetic = expr.kind == Expr::Kind::Operator && expr.operands.size() == 2 &&
                        llvm::is_contained({"+", "-", "*", "//"}, expr.text);
    return (isArithmetic || calls(expr, "minimum", 2)) &&
           llvm::any_of(llvm::ArrayRef(expr.operands).take_back(2),
                        [&](const Expr &side) { return varies(side); });
  }

  /// The size is the least of these.
  std::vector<Quotient> readLeast(const Expr &expr) {
    if (!calls(expr, "minimum", 2))
      return {read(expr)};
    std::vector<Quotient> all = readLeast(expr.operands[1]);
    llvm::append_range(all, readLeast(expr.operands[2]));
    return all;
  }

private:
  bool calls(const Expr &expr, llvm::StringRef name, size_t arguments) {
    auto isLabelled = [](const Expr &argument) { return argument.kind == Expr::Kind::Labelled; };
    return expr.kind == Expr::Kind::Call && expr.operands.size() == arguments + 1 &&
           expr.operands[0].isName(name) && llvm::none_of(expr.operands, isLabelled) &&
           evaluator.evaluate(expr.operands[0], scope).as<const Builtin *>() != nullptr;
  }

  std::optional<Linear> sizeIn(const Expr &expr) {
    if (!calls(expr, "size", 1) || expr.operands[1].kind != Expr::Kind::Name)
      return std::nullopt;
    Operand argument = evaluator.evaluate(expr.operands[1], scope);
    const auto *dim = argument.as<DimAttr>();
    return dim ? std::optional(context.dims[*dim].size) : std::nullopt;
  }

  [[noreturn]] void refuse(const Expr &expr) {
    context.fail(Fault::BadDimension, expr.range,
                 "a size that varies is a sum of sizes times constants, perhaps divided with '//' "
                 "by a positive constant, or the minimum of such");
  }

  /// A constant, or a name that was given a size.
  Linear readValue(const Expr &expr) {
    Operand value = evaluator.evaluate(expr, scope);
    if (const auto *tensor = value.as<Tensor>())
      for (const Bound &lower : tensor->bounds.lower)
        if (llvm::is_contained(tensor->bounds.upper, lower))
          return lower;
    if (!value.as<int64_t>())
      refuse(expr);
    return *value.as<int64_t>();
  }

  Quotient read(const Expr &expr) {
    Quotient result = combine(expr);
    auto fits = [](int64_t number) { return llvm::isInt<32>(number); };
    if (!fits(result.divisor) || !fits(result.dividend.constant) ||
        !llvm::all_of(llvm::make_second_range(result.dividend.terms), fits))
      context.fail(Fault::BadDimension, expr.range, "this does not fit the 32 bits of a size");
    return result;
  }

  Quotient combine(const Expr &expr) {
    if (std::optional<Linear> size = sizeIn(expr))
      return {*size};
    if (expr.kind != Expr::Kind::Operator || !varies(expr))
      return {calls(expr, "minimum", 2) && varies(expr) ? (refuse(expr), Linear())
                                                        : readValue(expr)};
    Quotient left = read(expr.operands[0]), right = read(expr.operands[1]);
    if ((expr.text == "+" && right.divisor > 1) || (expr.text == "*" && left.dividend.isConstant()))
      std::swap(left, right);
    if (right.divisor > 1)
      refuse(expr);
    if (expr.text == "+" || expr.text == "-")
      return {left.dividend + right.dividend * (expr.text == "+" ? left.divisor : -left.divisor),
              left.divisor};
    int64_t factor = right.dividend.constant;
    if (!right.dividend.isConstant() || (expr.text == "*" ? left.divisor > 1 : factor < 1))
      refuse(expr);
    return expr.text == "*" ? Quotient{left.dividend * factor}
                            : Quotient{left.dividend, left.divisor * factor};
  }

  Evaluator &evaluator;
  Context &context;
  Scope &scope;
};

} // namespace

std::optional<Dimension> findComputedDimension(Evaluator &evaluator, const Expr &expr,
                                               Scope &scope) {
  SizeReader reader(evaluator, scope);
  if (!reader.varies(expr))
    return std::nullopt;
  Dimension result;
  result.bounds = reader.readLeast(expr);
  const Linear &first = result.bounds.front().dividend;
  // The prover can use a formula that is never negative, and so never has to be raised to 0.
  if (result.bounds.size() == 1 && result.bounds.front().divisor == 1 && first.constant >= 0 &&
      llvm::all_of(first.terms, [](auto term) { return term.second > 0; })) {
    result.size = first;
    result.bounds.clear();
  } else {
    result.kind = Dimension::Kind::Computed;
  }
  return result;
}

} // namespace weft::frontend
