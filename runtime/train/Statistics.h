#pragma once

#include <cstdint>
#include <map>
#include <span>

namespace weft::runtime {

/// Each is not a number if one side never varies. Tied values share the mean of their ranks.
double pearson(std::span<const double> first, std::span<const double> second);
double spearman(std::span<const double> first, std::span<const double> second);

/// Counts guessed and right labels.
class Confusion {
public:
  /// `gold` is negative for a label that cannot be guessed.
  void add(int32_t guess, int32_t gold);

  /// Over any number of labels. It is 0 if one side never varies.
  double matthews() const;
  /// For one of two labels. Every wrong guess counts against it.
  double f1Of(int32_t positive) const;
  /// The mean F1 of the labels that were guessed or right.
  double macroF1() const;

private:
  struct Counts {
    double guessed = 0, gold = 0, right = 0;
  };

  std::map<int32_t, Counts> labels;
  double total = 0, right = 0;
};

} // namespace weft::runtime
