#pragma once

#include "runtime/weights/Narrow.h"
#include "runtime/weights/Vocabulary.h"

#include <set>

namespace weft::runtime {

inline constexpr std::string_view kWeightsFile = "weights.safetensors", kConfigFile = "config.json";

/// The weights that an adapter was trained on, and that its folder leaves out.
struct Base {
  /// Where they were, and the same from that folder.
  std::string path, relativePath, checksum;
  bool operator==(const Base &other) const = default;
};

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
  StorageByName storage = {};
  /// The `--to` of the `weft quantize` that made the weights, if one did.
  std::string quantizedTo = {};
  /// By task: the options that its run gave other values than their defaults.
  std::map<std::string, OptionTexts> options = {};
  std::optional<Adapter> adapter = {};
  std::optional<Base> base = {};
  /// As `Manifest::isNamesake`.
  bool isNamesake = false;

  /// Whether any parameter is in int8 or int4.
  bool hasQuantized() const;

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

  /// An adapter also looks for its base at `movedBase`.
  explicit Weights(const Path &path, const Path &movedBase = {});

  const Safetensors &file() const { return *tensors; }
  const Vocabularies &vocabularies() const { return names; }
  std::map<std::string, OptionTexts> options() const { return config.value_or(Config()).options; }
  bool isFresh(const std::string &parameter) const {
    return (config && config->fresh.contains(parameter)) ||
           (Adapter::isFactor(parameter) && !tensors->find(parameter));
  }
  /// Null for weights that are whole.
  const Weights *base() const { return below.get(); }
  bool isOfBase(const std::string &parameter) const { return ofBase.contains(parameter); }
  /// Makes `adapted`, which is for the folder `destination`, name these weights as its base, or
  /// their own base if they have one. Returns the tensors that it can leave out, which are none of
  /// `changed`.
  std::set<std::string> serveAsBase(Config &adapted, const Path &destination,
                                    const std::set<std::string> &changed) const;
  /// `advice` follows "are an adapter's, and".
  void refuseAdapter(std::string_view advice) const;
  /// Whether an import made them, or those that they were quantised from.
  bool isOfImport() const;
  /// Empty for weights that are no run's, or have lost their state.
  std::string trainedTask() const;
  /// Refuses weights in int8 or int4. `advice` follows "are quantised, and".
  void refuseQuantized(std::string_view advice) const;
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
  /// That, and refuses a function that would compute with fresh parameters.
  void expectTrained(const Manifest &manifest, int function) const;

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
  ParameterStorage storageOf(const StoredTensor &tensor) const;
  void checkStorage(const Session &session) const;
  /// Refuses a tensor that is damaged, or that holds what no kernel takes.
  void checkValues(const StoredTensor &tensor) const;
  /// Finds the base, and lays `own` over it.
  void openBase(Safetensors &own, const Path &moved);
  /// Refuses a program that has another adapter, or whose `functions` would go without this one.
  void checkAdapter(const Manifest &manifest, std::span<const int> functions) const;
  void checkNames(const Manifest &manifest) const;
  [[noreturn]] void refuse(const Manifest &manifest, const std::string &cause) const;

  std::optional<Config> config;
  bool isStart = false;
  Vocabularies names;
  /// By the names of the tensors, if the file has them.
  Metadata checksums;
  std::shared_ptr<const Safetensors> tensors;
  std::shared_ptr<const Weights> below;
  std::set<std::string> ofBase;
};

std::vector<int> allFunctions(const Manifest &manifest);
/// The globals that `functions` read, directly or through what is prepared for them.
std::set<int> globalsRead(const Manifest &manifest, std::span<const int> functions);

/// A global as it is stored, under `name`.
StoredTensor storedTensorOf(Session &session, int global, const std::string &name);

/// Gives the parameters their first values, or random rows if they are quantised.
void initializeParameters(Session &session, uint64_t seed);

/// Adds to the metadata of weights what tells of damage to a tensor, or to the config's storage.
void addChecksums(Metadata &metadata, std::span<const StoredTensor> tensors,
                  const StorageByName &storage);

/// Writes a safetensors file with the format's name and version added to `metadata`.
void writeVersioned(const Path &path, std::vector<StoredTensor> tensors, Metadata metadata);
void checkVersion(const Safetensors &file);
/// The same for a file of one JSON object.
void writeVersionedJson(const Path &path, nlohmann::json json, int version = 1);
nlohmann::json readVersionedJson(const Path &path, int newestVersion = 1);

} // namespace weft::runtime
