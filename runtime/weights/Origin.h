#pragma once

#include "runtime/weights/Weights.h"

#include <functional>

namespace weft::runtime {

/// Compares the program that made some weights with the one that is running.
class Origin {
public:
  /// For what `functions` compute, training aside.
  static Origin forUse(const Config &config, const Manifest &manifest,
                       std::span<const int> functions);
  static Origin forTraining(const Config &config, const Manifest &manifest, const Task &task);

  /// The entries and tasks that compute something else than they did, such as "'classify'", or
  /// nothing. Weights without fingerprints know of no edit.
  std::string edited() const;
  /// As `describeDifferences`, of the settings that can change the results.
  std::string differences(const std::function<bool(const std::string &)> &counts) const;

private:
  Origin(const Config &config, const Manifest &manifest) : config(config), manifest(manifest) {}

  void add(const std::string &owner, Computation::Kind kind);

  const Config &config;
  const Manifest &manifest;
  std::vector<const Computation *> computations;
  /// Those whose fingerprints count.
  std::vector<const Computation *> compared;
};

/// Such as "layers is 12 there and 6 here", for the settings that both have and that `counts`.
std::string describeDifferences(const Config &config, const Manifest &manifest,
                                const std::function<bool(const std::string &)> &counts);

inline bool isOfTask(const std::string &setting) { return setting.find('.') != std::string::npos; }

} // namespace weft::runtime
