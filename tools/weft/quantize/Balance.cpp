#include "tools/weft/quantize/Balance.h"

#include "tools/weft/quantize/Rows.h"

#include <numeric>

namespace weft::tools {
namespace {

/// The powers of the mean squares of activations and of weights in a balance. A quarter of each
/// would be best if an error did not also follow the largest element of its row or block.
constexpr double kActivationPower = 0.15, kWeightPower = 0.25;
constexpr double kLargestBalance = 16;
/// As a part of the typical channel's. One that the samples left quiet may matter to other inputs.
constexpr double kLeastSquare = 0.1;
constexpr int64_t kSampledTiles = 128;

double meanOf(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// Mean squares in units of the typical one, none of them near 0.
std::vector<double> relativeToTypical(std::vector<double> squares) {
  constexpr double kLeastPartOfMean = 1e-3;
  std::vector<double> sorted = squares;
  std::ranges::sort(sorted);
  double typical = std::max({sorted[sorted.size() / 2], kLeastPartOfMean * meanOf(squares),
                             std::numeric_limits<double>::min()});
  for (double &square : squares)
    square = square / typical + kLeastSquare;
  return squares;
}

/// At each position, over a sample of the rows.
std::vector<double> squaresOfWeights(const runtime::StoredTensor &tensor,
                                     const runtime::ParameterStorage &storage) {
  Rows rows(tensor, storage);
  std::vector<Lanes> tile(rows.length());
  std::vector<double> squares(rows.length());
  int64_t stride = std::max<int64_t>(kTileRows, rows.count() / kSampledTiles);
  for (int64_t first = 0; first < rows.count(); first += stride) {
    rows.read(first, tile);
    for (auto [square, values] : llvm::zip_equal(squares, tile))
      for (double value : values)
        square += value * value;
  }
  tensor.release();
  return relativeToTypical(std::move(squares));
}

} // namespace

std::map<std::string, Emphasis> chooseEmphases(const runtime::Safetensors &file,
                                               const WeightUses &uses, const Moments &moments,
                                               runtime::StorageByName &storage) {
  std::map<std::string, std::vector<std::string>> groups;
  for (const auto &[name, one] : storage)
    if (isQuantized(one.type) && moments.contains(uses.at(name).leader))
      groups[uses.at(name).leader].push_back(name);

  std::map<std::string, Emphasis> emphases;
  for (const auto &[leader, members] : groups) {
    std::vector<double> activations = relativeToTypical(moments.at(leader));
    std::vector<double> weights(activations.size());
    for (const std::string &name : members)
      for (auto [sum, square] :
           llvm::zip_equal(weights, squaresOfWeights(*file.find(name), storage.at(name))))
        sum += square / static_cast<double>(members.size());
    for (const std::string &name : members) {
      storage.at(name).balance = std::string(runtime::kBalancePrefix) + leader;
      // A row that is looked up matters equally at every position.
      double even = uses.at(name).isGathered ? meanOf(activations) : 0;
      Emphasis &emphasis = emphases[name];
      for (auto [activation, weight] : llvm::zip_equal(activations, weights)) {
        double balance =
            std::clamp(std::pow(weight, kWeightPower) / std::pow(activation, kActivationPower),
                       1 / kLargestBalance, kLargestBalance);
        emphasis.balance.push_back(static_cast<float>(balance));
        emphasis.importance.push_back(static_cast<float>((activation + even) * balance * balance));
      }
    }
  }
  return emphases;
}

} // namespace weft::tools
