#include "dialect/IR/Checks.h"
#include "dialect/IR/Stages.h"
#include "dialect/IR/TensorBuilder.h"
#include "dialect/Transforms/Recognize/Diagonal.h"
#include "dialect/Transforms/Recognize/Operators.h"
#include "dialect/Transforms/Recognize/Rewrites.h"

#include <cmath>

using namespace mlir;

namespace weft {
namespace {

/// Beside any real score, one that is so low gets a weight of exactly 0.
constexpr double kHighestFill = -1e9;

/// Keeps what `truth` is `shown` for.
struct WrittenMask {
  Value truth;
  bool shown = true;
};

/// `tensor`, where a mask shows it, and `fill` elsewhere.
struct Masked {
  Value tensor;
  WrittenMask mask;
  double fill = 0;
};

std::optional<Masked> readSelect(Value tensor) {
  OperatorTerms terms = termsOf<arith::SelectOp>(tensor);
  if (terms.empty() || !terms[0].isTruth)
    return std::nullopt;
  for (bool shown : {true, false})
    if (OperatorTerm kept = terms[shown ? 1 : 2], other = terms[shown ? 2 : 1];
        other.number && !kept.isTruth)
      if (kept.tensor || kept.number == 0)
        return Masked{kept.tensor, {terms[0].tensor, shown}, *other.number};
  return std::nullopt;
}

/// The same for scores, to which a mask may also be added.
std::optional<Masked> readFill(Value scores) {
  if (std::optional<Masked> masked = readSelect(scores); masked && masked->tensor)
    return masked;
  OperatorTerms terms = termsOf<arith::AddFOp>(scores);
  for (size_t side : llvm::seq(terms.size()))
    if (std::optional<Masked> bias = readSelect(terms[side].tensor);
        bias && !bias->tensor && terms[1 - side].tensor && !terms[1 - side].isTruth)
      return Masked{terms[1 - side].tensor, bias->mask, bias->fill};
  return std::nullopt;
}

/// Whether `scores` may hold a fill of their own, beside which a finite one would still have
/// weight.
bool mayHoldFill(Value scores) {
  Operation *op = scores.getDefiningOp();
  if (!typeOf(scores).getElementType().isF32() || isa_and_present<ContractOp, LoadOp>(op))
    return false;
  if (!isa_and_present<MapOp, GatherOp, RenameOp>(op))
    return true;
  auto isHuge = [](arith::ConstantFloatOp number) {
    return std::abs(number.value().convertToFloat()) < std::sqrt(-kHighestFill)
               ? WalkResult::advance()
               : WalkResult::interrupt();
  };
  return op->walk(isHuge).wasInterrupted() || llvm::any_of(op->getOperands(), mayHoldFill);
}

class AttentionReader {
public:
  AttentionReader(ContractOp average, DimAttr key) : average(average), key(key) {}

  bool rewrite() {
    for (auto [index, factor] : llvm::enumerate(average.getFactors())) {
      *this = AttentionReader(average, key);
      SmallVector<Value> others(average.getFactors());
      others.erase(others.begin() + index);
      if (typeOf(factor).has(key) && readWeights(factor) && findQuery(others)) {
        build();
        return true;
      }
    }
    return false;
  }

private:
  /// `exp(scores - shift)`, where the shift is the same for all keys, under any masks.
  bool readExponentials(Value tensor) {
    if (std::optional<Masked> masked = readSelect(tensor); masked && masked->fill == 0) {
      masks.push_back(masked->mask);
      return readExponentials(masked->tensor);
    }
    OperatorTerms factors = termsOf<arith::MulFOp>(tensor);
    for (size_t side : llvm::seq(factors.size())) {
      if (factors[side].isTruth) {
        masks.push_back({factors[side].tensor});
        return readExponentials(factors[1 - side].tensor);
      }
    }
    OperatorTerms exponent = termsOf<math::ExpOp>(tensor);
    scores = exponent.empty() || exponent[0].isTruth ? nullptr : exponent[0].tensor;
    if (OperatorTerms shifted = termsOf<arith::SubFOp>(scores);
        !shifted.empty() && shifted[1].tensor && !typeOf(shifted[1].tensor).has(key) &&
        !shifted[0].isTruth) {
      scores = shifted[0].tensor;
      shift = shifted[1].tensor;
    }
    return scores != nullptr;
  }

  template <typename Op>
  bool reducesKeysOf(Value total, Value terms) const {
    auto op = total ? total.getDefiningOp<Op>() : nullptr;
    return op && op->getNumOperands() == 1 && reducedDims(op) == Dims{key} &&
           isSameExpression(op->getOperand(0), terms);
  }

  /// What `quotient` divides by a sum over the keys, and the terms of that sum.
  std::pair<Value, Value> readQuotient(Value quotient) const {
    OperatorTerms terms = termsOf<arith::DivFOp>(quotient);
    OperatorTerms factors = termsOf<arith::MulFOp>(quotient);
    for (size_t side : llvm::seq(factors.size()))
      if (OperatorTerms inverse = termsOf<arith::DivFOp>(factors[side].tensor);
          !inverse.empty() && inverse[0].number == 1)
        terms = {factors[1 - side], inverse[1]};
    auto sum =
        terms.empty() || !terms[1].tensor ? nullptr : terms[1].tensor.getDefiningOp<ReduceOp>();
    if (!sum || sum.getKind() != Reduction::Sum || reducedDims(sum) != Dims{key})
      return {};
    return {terms[0].tensor, sum.getInput()};
  }

  bool readSoftmax(Value weights) {
    if (auto softmax = weights.getDefiningOp<SoftmaxOp>()) {
      scores = softmax.getInput();
      visible = softmax.getVisible();
      return softmax.getDim() == key && weights.hasOneUse();
    }
    if (auto [divided, summed] = readQuotient(weights); isSameExpression(divided, summed))
      return weights.hasOneUse() && readExponentials(divided);
    if (!readExponentials(weights))
      return false;
    if (masks.empty() && reducesKeysOf<LogSumExpOp>(shift, scores))
      return weights.hasOneUse();
    // The sum of the weights may divide their average instead.
    if (!average->hasOneUse() || !isa<MapOp>(*average->user_begin()))
      return false;
    Value quotient = average->user_begin()->getResult(0);
    auto [divided, summed] = readQuotient(quotient);
    if (divided != average || !isSameExpression(summed, weights) ||
        !weft::includes(dimsOf(average), subtract(dimsOf(weights), key)))
      return false;
    replaced = quotient;
    return true;
  }

  /// A softmax, and the factors that follow it, as those of dropout do.
  bool readWeights(Value weights) {
    weights = skipBroadcasts(weights);
    if (readSoftmax(weights))
      return true;
    masks.clear();
    visible = shift = nullptr;
    OperatorTerms factors = weights.hasOneUse() ? termsOf<arith::MulFOp>(weights) : OperatorTerms();
    for (size_t side : llvm::seq(factors.size())) {
      if (Value inner = factors[side].tensor;
          inner && typeOf(inner).has(key) && factors[1 - side].tensor && readWeights(inner)) {
        keeps.push_back(factors[1 - side]);
        return true;
      }
    }
    return false;
  }

  /// A softmax over a few fixed choices, as a router's is, needs no kernel of its own.
  bool findQuery(ArrayRef<Value> others) {
    for (Value factor : others)
      (typeOf(factor).has(key) ? values : rest).push_back(factor);
    if (values.empty() || !typeOf(scores).has(key))
      return false;
    for (DimAttr dim : subtract(dimsOf(scores), alignedDims(values)))
      if ((dim.isPerExample() && key.isPerExample()) || dim.getBaseName() == key.getBaseName())
        query = dim;
    return query != nullptr;
  }

  static Value shownBy(TensorBuilder &t, WrittenMask mask) {
    return mask.shown ? mask.truth : t.map(mask.truth, [](ScalarBuilder s, ValueRange x) {
      return s.create<arith::XOrIOp>(x[0], s.constant(s.getBuilder().getBoolAttr(true)));
    });
  }

  /// Unlike a fill, `where` gives 0 for a query that sees nothing. So it takes the place of one
  /// only if each query is sure to see itself.
  bool hide(TensorBuilder &t, WrittenMask mask) {
    if (maskOnDiagonal(mask.truth, query, key) != mask.shown ||
        (visible && maskOnDiagonal(visible, query, key) != true))
      return false;
    Value shown = shownBy(t, mask);
    visible = !visible ? shown : t.map({visible, shown}, [](ScalarBuilder s, ValueRange x) {
      return s.both(x[0], x[1]);
    });
    return true;
  }

  void applyMasks(TensorBuilder &t) {
    while (std::optional<Masked> masked = readFill(scores)) {
      bool hidesWholly = masked->fill == -INFINITY ||
                         (masked->fill <= kHighestFill && !mayHoldFill(masked->tensor));
      if (!hidesWholly || !weft::includes(dimsOf(masked->tensor), dimsOf(scores)) ||
          !hide(t, masked->mask))
        break;
      scores = masked->tensor;
    }
    for (WrittenMask mask : masks)
      if (!hide(t, mask))
        scores = t.map({shownBy(t, mask), scores}, [](ScalarBuilder s, ValueRange x) {
          return s.select(x[0], x[1], s.real(-INFINITY));
        });
  }

  Value buildKeep(TensorBuilder &t) const {
    auto factors = llvm::map_to_vector(keeps, [&](const OperatorTerm &term) {
      return !term.isTruth ? term.tensor : t.map(term.tensor, [](ScalarBuilder s, ValueRange x) {
        return s.onlyIf(x[0], s.real(1));
      });
    });
    return factors.empty() ? Value() : productOf(t, factors);
  }

  static Value productOf(TensorBuilder &t, ValueRange factors) {
    return factors.size() == 1 ? factors[0] : t.contract(factors, alignedDims(factors));
  }

  void noteStages() const {
    llvm::SetVector<Operation *> ops;
    ops.insert(replaced.getDefiningOp());
    ops.insert(average);
    for (size_t next = 0; next < ops.size(); ++next) {
      noteRewritten(ops[next]);
      for (Value operand : ops[next]->getOperands())
        if (operand.getDefiningOp() && weft::includes(dimsOf(operand), {query, key}))
          ops.insert(operand.getDefiningOp());
    }
  }

  void build() {
    noteStages();
    TensorBuilder t(average);
    applyMasks(t);
    Value keep = buildKeep(t), weighed = productOf(t, values);
    Dims dims = defaultLayout(subtract(checks::allDims({scores, visible, keep, weighed}), key));
    rest.insert(rest.begin(), t.create<AttentionOp>(average.getType().withDims(dims), scores,
                                                    weighed, key, visible, keep));
    replaced.replaceAllUsesWith(rest.size() == 1 ? t.sum(rest[0], dimsOf(replaced))
                                                 : t.contract(rest, dimsOf(replaced)));
  }

  ContractOp average;
  DimAttr key, query;
  Value replaced = average.getResult();
  Value scores, shift, visible;
  SmallVector<WrittenMask> masks;
  OperatorTerms keeps;
  /// The other factors of the average: those that have the keys, and those that do not.
  SmallVector<Value> values, rest;
};

} // namespace

void recognizeAttention(ContractOp average) {
  if (average->hasAttr(kSumOrderAttr))
    return;
  for (DimAttr key : reducedDims(average))
    if (AttentionReader(average, key).rewrite())
      return;
}

} // namespace weft
