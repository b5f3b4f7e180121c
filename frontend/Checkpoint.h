#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace weft::frontend {

using Setting = std::variant<bool, int64_t, double, std::string>;

/// The `config.json` of another framework's checkpoint. A key that is null has no value.
struct ForeignConfig {
  std::string path;
  std::map<std::string, std::optional<Setting>> values;
};

/// Where a checkpoint keeps one parameter.
struct TensorMapping {
  std::string parameter;
  /// It may be under any of these, and all that are present must agree.
  std::vector<std::string> names;
  /// Whether it may be absent, and then starts from its initialiser.
  bool mayBeFresh = false;
  std::vector<int64_t> shape, storedShape;
  /// For each axis of the parameter, the stored axis that it is.
  std::vector<size_t> storedAxes;
};

/// What a `checkpoint` block says of a folder's files.
struct CheckpointTensors {
  /// One for every parameter.
  std::vector<TensorMapping> mappings;
  std::vector<std::string> ignored;
  /// A stored name may have this in front.
  std::string prefix;
  std::string tokenizer;
};

} // namespace weft::frontend
