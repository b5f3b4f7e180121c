#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace weft::runtime {

/// LoRA (Hu et al., 2021): a parameter `W` acts as `W + alpha / rank * A B`. `A` runs over its
/// input axes and then the rank, and `B` over the rank and then its other axes.
struct Adapter {
  /// These begin the names of `A` and `B`.
  static constexpr const char *kDown = "lora_a/", *kUp = "lora_b/";
  static bool isFactor(std::string_view name) {
    return name.starts_with(kDown) || name.starts_with(kUp);
  }

  double scale() const { return alpha / rank; }
  bool operator==(const Adapter &other) const = default;

  int rank = 8;
  double alpha = 16;
  /// The input axes of each parameter that is adapted.
  std::map<std::string, std::vector<int>> inputs = {};
  /// The parameters that learn as a whole beside it, such as a new head.
  std::set<std::string> trained = {};
};

} // namespace weft::runtime
