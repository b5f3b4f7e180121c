#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

namespace weft::frontend {

using Setting = std::variant<bool, int64_t, double, std::string>;

/// The `config.json` of another framework's checkpoint. A key that is null has no value, and one
/// within another is named "outer.inner".
struct ForeignConfig {
  std::string path;
  std::map<std::string, std::optional<Setting>> values;
};

/// What a file's own `checkpoint` block says before it runs.
struct CheckpointClaims {
  /// The types and classes of transformers after `fits`.
  std::set<std::string> fits;
  /// Its other names and strings, among which are the keys that it reads.
  std::set<std::string> words;
};

/// One of the sizes whose product is the length of a stored axis.
struct StoredFactor {
  /// The parameter's axis, if this is one.
  std::optional<size_t> own;
  /// Otherwise: how many parameters lie side by side along it.
  int64_t parts = 1;
};

/// Where a checkpoint keeps one parameter.
struct TensorMapping {
  std::string parameter;
  /// It may be under any of these, and all that are present must agree.
  std::vector<std::string> names;
  /// Whether it may be absent, and then starts from its initialiser.
  bool mayBeFresh = false;
  std::string exportedName;
  /// A learned dimension has the size 0, and is a stored axis by itself.
  std::vector<int64_t> shape;
  std::vector<std::string> dims;
  /// The factors of each stored axis, outermost first.
  std::vector<std::vector<StoredFactor>> axes;
  /// Which of the parameters that share the tensor this is.
  int64_t part = 0;
};

/// What a `checkpoint` block says of a folder's files.
struct CheckpointTensors {
  /// One for every parameter.
  std::vector<TensorMapping> mappings;
  std::vector<std::string> ignored;
  /// A stored name may have this in front.
  std::string prefix;
  std::string tokenizer;
  /// For a learned dimension: the key of the config that names its positions.
  std::map<std::string, std::string> labelKeys;
  /// The config that gives the present settings.
  std::map<std::string, Setting> exportedConfig;
  /// Those of its keys whose value is the one that null stands for.
  std::set<std::string> nullKeys;
  /// The keys that it asked a config for, or ignores.
  std::set<std::string> readKeys;
  /// Parameters that an export may leave out.
  std::set<std::string> dispensable;
  /// The names and strings that the model's own code has, which show what it computes.
  std::set<std::string> words;
};

} // namespace weft::frontend
