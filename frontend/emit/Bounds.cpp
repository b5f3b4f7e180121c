#include "frontend/emit/Bounds.h"

#include "frontend/emit/Dimensions.h"

namespace weft::frontend {

/// Keeps the analysis cheap; dropping a bound is always sound.
static constexpr size_t kMaxBounds = 8;

Linear Linear::sizeOf(DimAttr dim) {
  Linear size;
  size.terms.emplace_back(dim, 1);
  return size;
}

Linear Linear::operator+(const Linear &other) const {
  Linear sum = *this;
  sum.constant += other.constant;
  for (const auto &term : other.terms) {
    auto *same = llvm::find_if(sum.terms, [&](const auto &own) { return own.first == term.first; });
    if (same == sum.terms.end())
      sum.terms.push_back(term);
    else if (same->second == -term.second)
      sum.terms.erase(same);
    else
      same->second += term.second;
  }
  return sum;
}

Linear Linear::operator*(int64_t factor) const {
  Linear product(constant * factor);
  if (factor != 0)
    for (auto [dim, own] : terms)
      product.terms.emplace_back(dim, own * factor);
  return product;
}

bool Linear::operator==(const Linear &other) const {
  return constant == other.constant && (*this - other).isConstant();
}

std::string Linear::spell() const {
  std::string text;
  auto append = [&](int64_t sign, const std::string &term) {
    text += text.empty() ? (sign < 0 ? "-" : "") : (sign < 0 ? " - " : " + ");
    text += term;
  };
  for (auto [dim, factor] : terms)
    append(factor, (std::abs(factor) == 1 ? "" : std::to_string(std::abs(factor)) + " * ") +
                       "size(" + frontend::spell(dim) + ")");
  if (constant != 0 || isConstant())
    append(constant, std::to_string(std::abs(constant)));
  return text;
}

static Proof proveNotNegative(const Linear &value, llvm::ArrayRef<DimAttr> nonEmpty = {}) {
  int64_t always = value.constant;
  int64_t unlessEmpty = value.constant;
  for (auto [dim, factor] : value.terms) {
    if (factor < 0)
      return Proof::None;
    auto isCopy = [&](DimAttr other) { return other.getBaseName() == dim.getName(); };
    always += dim.isLearned() || llvm::any_of(nonEmpty, isCopy) ? factor : 0;
    unlessEmpty += factor;
  }
  return always >= 0 ? Proof::Always : unlessEmpty >= 0 ? Proof::UnlessEmpty : Proof::None;
}

void Bounds::holdUnlessEmpty() {
  for (Bound &bound : llvm::concat<Bound>(lower, upper))
    bound.unlessEmpty = true;
}

Proof Bounds::atLeast(const Linear &limit, llvm::ArrayRef<DimAttr> nonEmpty) const {
  Proof best = Proof::None;
  for (const Bound &bound : lower)
    best = std::max(best, std::min(proveNotNegative(bound - limit, nonEmpty),
                                   bound.unlessEmpty ? Proof::UnlessEmpty : Proof::Always));
  return best;
}

Proof Bounds::atMost(const Linear &limit, llvm::ArrayRef<DimAttr> nonEmpty) const {
  return negateBounds(*this).atLeast(limit * -1, nonEmpty);
}

static void append(std::vector<Bound> &bounds, const Bound &bound) {
  if (auto same = llvm::find(bounds, static_cast<const Linear &>(bound)); same != bounds.end())
    same->unlessEmpty &= bound.unlessEmpty;
  else if (bounds.size() < kMaxBounds)
    bounds.push_back(bound);
}

/// Arithmetic wraps at 32 bits, so a result that may not fit has no bounds at all.
static Bounds unlessWrapped(const Bounds &bounds) {
  auto fits = [](const Linear &bound) {
    // Beside sizes, the constant must leave room for them.
    return llvm::isIntN(bound.isConstant() ? 32 : 31, bound.constant) &&
           llvm::all_of(bound.terms, [](auto term) { return llvm::isInt<12>(term.second); });
  };
  bool safe = !bounds.lower.empty() && !bounds.upper.empty() && llvm::all_of(bounds.lower, fits) &&
              llvm::all_of(bounds.upper, fits);
  return safe ? bounds : Bounds();
}

static Bounds scale(Bounds bounds, int64_t factor) {
  for (Bound &bound : llvm::concat<Bound>(bounds.lower, bounds.upper))
    bound = {bound * factor, bound.unlessEmpty};
  if (factor < 0)
    std::swap(bounds.lower, bounds.upper);
  return bounds;
}

Bounds negateBounds(const Bounds &bounds) { return scale(bounds, -1); }

Bounds addBounds(const Bounds &left, const Bounds &right) {
  Bounds sum;
  for (auto side : {&Bounds::lower, &Bounds::upper})
    for (const Bound &first : left.*side)
      for (const Bound &second : right.*side)
        append(sum.*side, {first + second, first.unlessEmpty || second.unlessEmpty});
  return unlessWrapped(sum);
}

static std::optional<int64_t> exactValue(const Bounds &bounds) {
  for (const Bound &bound : bounds.lower)
    if (bound.isConstant() && !bound.unlessEmpty && bounds.atMost(bound) == Proof::Always)
      return bound.constant;
  return std::nullopt;
}

Bounds multiplyBounds(const Bounds &left, const Bounds &right) {
  if (std::optional<int64_t> factor = exactValue(right))
    return unlessWrapped(scale(left, *factor));
  if (std::optional<int64_t> factor = exactValue(left))
    return unlessWrapped(scale(right, *factor));
  return {};
}

Bounds quotientBounds(const Bounds &dividend, const Bounds &divisor) {
  Bounds quotient;
  if (std::optional<int64_t> exact = exactValue(divisor))
    for (auto side : {&Bounds::lower, &Bounds::upper})
      for (const Bound &bound : dividend.*side)
        if (bound.isConstant())
          append(quotient.*side,
                 {llvm::divideFloorSigned(bound.constant, *exact), bound.unlessEmpty});
  if (Proof isNatural = dividend.atLeast(0); isNatural != Proof::None) {
    append(quotient.lower, {0, isNatural != Proof::Always});
    for (const Bound &bound : dividend.upper)
      append(quotient.upper, {bound, bound.unlessEmpty || isNatural != Proof::Always});
  }
  return quotient;
}

Bounds remainderBounds(const Bounds & /*dividend*/, const Bounds &divisor) {
  Bounds remainder{{Linear(0)}, {}};
  for (const Bound &bound : divisor.upper)
    append(remainder.upper, {bound - 1, bound.unlessEmpty || divisor.atLeast(1) != Proof::Always});
  return remainder;
}

/// The least that is no less than either while every size is at least 1.
static Linear ceilingOf(const Linear &a, const Linear &b) {
  Linear gap = b - a, ceiling = a;
  int64_t gapAtOnes = gap.constant;
  for (auto [dim, factor] : gap.terms) {
    gapAtOnes += factor;
    ceiling = ceiling + (Linear::sizeOf(dim) - 1) * std::max<int64_t>(factor, 0);
  }
  return ceiling + std::max<int64_t>(gapAtOnes, 0);
}

Bounds maximumBounds(const Bounds &left, const Bounds &right) {
  std::vector<Linear> candidates;
  llvm::append_range(candidates, llvm::concat<const Bound>(left.upper, right.upper));
  for (const Bound &first : left.upper)
    for (const Bound &second : right.upper)
      candidates.push_back(ceilingOf(first, second));
  Bounds result;
  for (Proof wanted : {Proof::Always, Proof::UnlessEmpty})
    for (const Linear &bound : candidates)
      if (std::min(left.atMost(bound), right.atMost(bound)) == wanted)
        append(result.upper, {bound, wanted == Proof::UnlessEmpty});
  for (const Bound &bound : llvm::concat<const Bound>(right.lower, left.lower))
    append(result.lower, bound);
  return result;
}

Bounds minimumBounds(const Bounds &left, const Bounds &right) {
  return negateBounds(maximumBounds(negateBounds(left), negateBounds(right)));
}

Bounds eitherBounds(const Bounds &left, const Bounds &right) {
  return {minimumBounds(left, right).lower, maximumBounds(left, right).upper};
}

} // namespace weft::frontend
