#pragma once

#include "dialect/IR/WeftTypes.h"

namespace weft::frontend {

/// `constant + sum of factor * size(dim)`, over dimensions whose sizes follow from no others.
struct Linear {
  int64_t constant = 0;
  llvm::SmallVector<std::pair<DimAttr, int64_t>, 2> terms;

  Linear(int64_t constant = 0) : constant(constant) {}
  static Linear sizeOf(DimAttr dim);

  bool isConstant() const { return terms.empty(); }
  Linear operator+(const Linear &other) const;
  Linear operator*(int64_t factor) const;
  Linear operator-(const Linear &other) const { return *this + other * -1; }
  bool operator==(const Linear &other) const;
  /// As an author would write it.
  std::string spell() const;
};

/// Ordered from weakest to strongest.
enum class Proof : uint8_t { None, UnlessEmpty, Always };

struct Bound : Linear {
  Bound(Linear value, bool unlessEmpty = false)
      : Linear(std::move(value)), unlessEmpty(unlessEmpty) {}

  /// Whether it holds only if no dimension is empty.
  bool unlessEmpty;
};

/// What is known of every element of an integer tensor. Each bound holds on its own.
struct Bounds {
  std::vector<Bound> lower, upper;

  static Bounds between(Linear first, Linear last) {
    return {{std::move(first)}, {std::move(last)}};
  }

  void holdUnlessEmpty();

  /// `nonEmpty` are dimensions without whose elements the question does not arise.
  Proof atLeast(const Linear &limit, llvm::ArrayRef<DimAttr> nonEmpty = {}) const;
  Proof atMost(const Linear &limit, llvm::ArrayRef<DimAttr> nonEmpty = {}) const;
};

Bounds negateBounds(const Bounds &bounds);
Bounds addBounds(const Bounds &left, const Bounds &right);
Bounds multiplyBounds(const Bounds &left, const Bounds &right);
/// These two need a positive divisor.
Bounds quotientBounds(const Bounds &dividend, const Bounds &divisor);
Bounds remainderBounds(const Bounds &dividend, const Bounds &divisor);
Bounds maximumBounds(const Bounds &left, const Bounds &right);
Bounds minimumBounds(const Bounds &left, const Bounds &right);
/// Of a value that is one or the other.
Bounds eitherBounds(const Bounds &left, const Bounds &right);

} // namespace weft::frontend
