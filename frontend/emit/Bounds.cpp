#include "frontend/emit/Bounds.h"

#include "frontend/emit/Dimensions.h"

namespace weft::frontend {

/// Keeps the analysis cheap; dropping a bound is always sound.
static constexpr size_t kMaxBounds = 4;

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

Proof Bounds::atLeast(const Linear &limit, llvm::ArrayRef<DimAttr> nonEmpty) const {
  Proof best = Proof::None;
  for (const Linear &bound : lower)
    best = std::max(best, proveNotNegative(bound - limit, nonEmpty));
  return unlessEmpty ? std::min(best, Proof::UnlessEmpty) : best;
}

Proof Bounds::atMost(const Linear &limit, llvm::ArrayRef<DimAttr> nonEmpty) const {
  return negateBounds(*this).atLeast(limit * -1, nonEmpty);
}

static void append(std::vector<Linear> &bounds, const Linear &bound) {
  if (bounds.size() < kMaxBounds && !llvm::is_contained(bounds, bound))
    bounds.push_back(bound);
}

/// Arithmetic wraps at 32 bits, so a result that may not fit has no bounds at all.
static Bounds unlessWrapped(const Bounds &bounds) {
  auto fits = [](const Linear &bound) {
    return llvm::isInt<32>(bound.constant) &&
           llvm::all_of(bound.terms, [](auto term) { return llvm::isInt<12>(term.second); });
  };
  bool safe = !bounds.lower.empty() && !bounds.upper.empty() && llvm::all_of(bounds.lower, fits) &&
              llvm::all_of(bounds.upper, fits);
  return safe ? bounds : Bounds();
}

static Bounds scale(Bounds bounds, int64_t factor) {
  for (std::vector<Linear> *side : {&bounds.lower, &bounds.upper})
    for (Linear &bound : *side)
      bound = bound * factor;
  if (factor < 0)
    std::swap(bounds.lower, bounds.upper);
  return bounds;
}

Bounds negateBounds(const Bounds &bounds) { return scale(bounds, -1); }

Bounds addBounds(const Bounds &left, const Bounds &right) {
  Bounds sum{{}, {}, left.unlessEmpty || right.unlessEmpty};
  for (auto side : {&Bounds::lower, &Bounds::upper})
    for (const Linear &first : left.*side)
      for (const Linear &second : right.*side)
        append(sum.*side, first + second);
  return unlessWrapped(sum);
}

static std::optional<int64_t> exactValue(const Bounds &bounds) {
  for (const Linear &bound : bounds.lower)
    if (bound.isConstant() && !bounds.unlessEmpty && llvm::is_contained(bounds.upper, bound))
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
  Bounds quotient{{}, {}, dividend.unlessEmpty};
  if (std::optional<int64_t> exact = exactValue(divisor))
    for (auto side : {&Bounds::lower, &Bounds::upper})
      for (const Linear &bound : dividend.*side)
        if (bound.isConstant())
          append(quotient.*side, llvm::divideFloorSigned(bound.constant, *exact));
  if (dividend.atLeast(0) == Proof::Always) {
    append(quotient.lower, 0);
    for (const Linear &bound : dividend.upper)
      append(quotient.upper, bound);
  }
  return quotient;
}

Bounds remainderBounds(const Bounds & /*dividend*/, const Bounds &divisor) {
  Bounds remainder{{0}, {}, divisor.atLeast(1) != Proof::Always};
  for (const Linear &bound : divisor.upper)
    append(remainder.upper, bound - 1);
  return remainder;
}

/// The upper bounds of either that hold for both, and nothing below.
static Bounds sharedUpperBounds(const Bounds &left, const Bounds &right) {
  Bounds shared{{}, {}, left.unlessEmpty || right.unlessEmpty};
  for (Proof wanted : {Proof::Always, Proof::UnlessEmpty}) {
    for (const Linear &bound : llvm::concat<const Linear>(left.upper, right.upper))
      if (std::min(left.atMost(bound), right.atMost(bound)) == wanted)
        append(shared.upper, bound);
    if (!shared.upper.empty()) {
      shared.unlessEmpty |= wanted == Proof::UnlessEmpty;
      break;
    }
  }
  return shared;
}

Bounds maximumBounds(const Bounds &left, const Bounds &right) {
  Bounds result = sharedUpperBounds(left, right);
  for (const Linear &bound : llvm::concat<const Linear>(right.lower, left.lower))
    append(result.lower, bound);
  return result;
}

Bounds minimumBounds(const Bounds &left, const Bounds &right) {
  return negateBounds(maximumBounds(negateBounds(left), negateBounds(right)));
}

Bounds eitherBounds(const Bounds &left, const Bounds &right) {
  Bounds below = minimumBounds(left, right);
  Bounds above = maximumBounds(left, right);
  return {below.lower, above.upper, below.unlessEmpty || above.unlessEmpty};
}

} // namespace weft::frontend
