#include "runtime/train/Statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace weft::runtime {

static double meanOf(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

static std::vector<double> ranksOf(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end()), ranks;
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
    return sorted;
  std::ranges::sort(sorted);
  for (double value : values) {
    auto ties = std::ranges::equal_range(sorted, value);
    ranks.push_back(static_cast<double>(ties.begin() - sorted.begin()) +
                    static_cast<double>(ties.size()) / 2);
  }
  return ranks;
}

double pearson(std::span<const double> first, std::span<const double> second) {
  double firstMean = meanOf(first), secondMean = meanOf(second);
  double product = 0, firstSquares = 0, secondSquares = 0;
  for (size_t index = 0; index < first.size(); ++index) {
    double x = first[index] - firstMean, y = second[index] - secondMean;
    product += x * y;
    firstSquares += x * x;
    secondSquares += y * y;
  }
  return product / std::sqrt(firstSquares * secondSquares);
}

double spearman(std::span<const double> first, std::span<const double> second) {
  return pearson(ranksOf(first), ranksOf(second));
}

void Confusion::add(int32_t guess, int32_t gold) {
  ++total;
  ++labels[guess].guessed;
  ++labels[gold].gold;
  labels[gold].right += guess == gold;
  right += guess == gold;
}

double Confusion::matthews() const {
  double covariance = right * total, guessSpread = total * total, goldSpread = total * total;
  for (const auto &[label, counts] : labels) {
    covariance -= counts.guessed * counts.gold;
    guessSpread -= counts.guessed * counts.guessed;
    goldSpread -= counts.gold * counts.gold;
  }
  return guessSpread * goldSpread == 0 ? 0 : covariance / std::sqrt(guessSpread * goldSpread);
}

double Confusion::f1Of(int32_t positive) const {
  double found = labels.contains(positive) ? labels.at(positive).right : 0;
  return found == 0 ? 0 : 2 * found / (2 * found + total - right);
}

double Confusion::macroF1() const {
  double sum = 0;
  for (const auto &[label, counts] : labels)
    sum += 2 * counts.right / (counts.guessed + counts.gold);
  return sum / static_cast<double>(labels.size());
}

} // namespace weft::runtime
