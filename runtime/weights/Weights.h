#pragma once

#include "runtime/weights/Safetensors.h"
#include "runtime/weights/Vocabulary.h"

#include <set>

namespace weft::runtime {

inline constexpr std::string_view kWeightsFile = "weights.safetensors", kConfigFile = "config.json";

/// What a weights folder's `config.json` says.
struct Config {
  std::string model;
  std::map<std::string, Constant> settings;
  /// Parameters that have no stored value.
  std::set<std::string> fresh;

  /// By the name of each `Computation`, if the weights were trained by a program that had them.
  std::map<std::string, std::string> fingerprints = {};
  /// Of a run whose first checkpoint is not yet whole.
  bool isPending = false;

  /// For weights that the program of `manifest` makes.
  static Config of(const Manifest &manifest, std::set<std::string> fresh);
  static Config read(const Path &path);
  void write(const Path &path) const;
  bool operator==(const Config &other) const = default;
};

/// A weights folder, or a safetensors file alone.
class Weights {
public:
  enum class Use : uint8_t {
    /// Parameters stay in the mapped file where their type and alignment allow.
    InPlace,
    Copy
  };

  explicit Weights(const Path &path);

  const Safetensors &file() const { return *tensors; }
  const Vocabularies &vocabularies() const { return names; }
  bool isFresh(const std::string &parameter) const {
    return config && config->fresh.contains(parameter);
  }
  /// For a new run. If these are another or an edited model's weights, lets the parameters that
  /// they lack start fresh.
  Weights &asStartFor(const Manifest &manifest);
  /// Checks every shape, and that the weights suit `functions`. Then sets the learned sizes and the
  /// parameters. Fresh parameters are initialised from `seed`, if one of `functions` reads them.
  void load(Session &session, Use use, std::span<const int> functions, uint64_t seed) const;
  /// The checks of shapes and the learned sizes alone.
  void loadSizes(Session &session) const;
  /// That, and every other check that `load` makes for any function.
  void check(Session &session) const;
  /// Refuses settings that nobody asked for, and tells of edits, if they matter to `functions`.
  void checkOrigin(const Manifest &manifest, std::span<const int> functions) const;

private:
  bool hasValue(const std::string &parameter) const {
    return !isFresh(parameter) && tensors->find(parameter) != nullptr;
  }
  bool isOfEditedSource(const Manifest &manifest) const;
  std::string folder() const;
  /// Returns the parameters that `functions` read and that start fresh. Refuses others with no
  /// value.
  std::vector<std::string> findFresh(const Manifest &manifest,
                                     std::span<const int> functions) const;
  void checkNames(const Manifest &manifest) const;
  [[noreturn]] void refuse(const Manifest &manifest, const std::string &cause) const;

  std::optional<Config> config;
  bool isStart = false;
  Vocabularies names;
  std::shared_ptr<const Safetensors> tensors;
};

std::vector<int> allFunctions(const Manifest &manifest);
/// The globals that `functions` read, directly or through what is prepared for them.
std::set<int> globalsRead(const Manifest &manifest, std::span<const int> functions);

/// A global as it is stored, under `name`.
StoredTensor storedTensorOf(Session &session, int global, const std::string &name);

/// Writes a safetensors file with the format's name and version added to `metadata`.
void writeVersioned(const Path &path, std::vector<StoredTensor> tensors, Metadata metadata);
void checkVersion(const Safetensors &file);
/// The same for a file of one JSON object.
void writeVersionedJson(const Path &path, nlohmann::json json);
nlohmann::json readVersionedJson(const Path &path);

} // namespace weft::runtime
