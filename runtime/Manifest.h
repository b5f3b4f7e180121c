#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace weft::runtime {

/// An index into `Manifest::dims`.
using DimId = int;

/// `constant + sum of factor * size(dim)`.
struct LinearSize {
  int64_t constant = 0;
  std::map<DimId, int64_t> factors;
};

struct Dim {
  enum class Kind : uint8_t { Fixed, Learned, PerExample };

  std::string name;
  Kind kind = Kind::Fixed;
  int64_t size = 0;
  /// If any, the size is the least of these, and at least 0. They name earlier dimensions only.
  std::vector<LinearSize> formula;
  /// The memory dimension that takes this size after a call.
  std::optional<DimId> follows;
};

/// Every element takes four bytes; a boolean is a 32-bit 0 or 1.
enum class Element : uint8_t { Real, Int, Bool };

/// Row-major. The examples of a batched tensor lie end to end, with no padding.
struct TensorType {
  Element element = Element::Real;
  bool batched = false;
  std::vector<DimId> dims;
  /// If not 0, the last dimension is padded to a multiple of this.
  int64_t panel = 0;
};

struct Global {
  enum class Role : uint8_t { Parameter, Gradient, Optimizer, Memory, Derived };

  std::string name;
  Role role = Role::Parameter;
  TensorType type;
  /// The parameter that a gradient or an optimiser's state belongs to.
  std::optional<int> of;
};

/// An input or output of a function.
struct Port {
  enum class Source : uint8_t { Caller, ExampleKey, SeedKey, Step, Steps };

  std::string name;
  TensorType type;
  Source source = Source::Caller;
  /// The dimension whose positions an integer input must hold.
  std::optional<DimId> range;
};

struct Store {
  int global = 0;
  /// For a memory, this has the dimension that `follows` the memory's own.
  TensorType type;
};

struct Function {
  std::string name;
  std::vector<Port> inputs, outputs;
  /// Indices into `Manifest::globals`.
  std::vector<int> loads;
  std::vector<Store> stores;
  /// A function that must have run since the parameters last changed.
  std::optional<int> prepare;
};

/// What the runtime knows of a model. `docs/formats.md` describes the JSON that it is read from.
struct Manifest {
  std::vector<Dim> dims;
  std::vector<Global> globals;
  std::vector<Function> functions;
};

Manifest parseManifest(const nlohmann::json &json);
TensorType parseTensorType(const Manifest &manifest, const nlohmann::json &json);

} // namespace weft::runtime
