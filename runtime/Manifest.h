#pragma once

#include "runtime/support/Adapter.h"
#include "runtime/support/Constant.h"
#include "runtime/support/StoredType.h"

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace weft::runtime {

/// An index into `Manifest::dims`.
using DimId = int;

/// `(constant + sum of factor * size(dim)) / divisor`, rounded up.
struct LinearSize {
  int64_t constant = 0;
  std::map<DimId, int64_t> factors;
  int64_t divisor = 1;
};

struct Dim {
  enum class Kind : uint8_t { Fixed, Learned, PerExample, Examples };

  std::string name;
  Kind kind = Kind::Fixed;
  int64_t size = 0;
  /// If any, the size is the least of these, and at least 0. They name earlier dimensions only.
  std::vector<LinearSize> formula;
  /// The memory dimension that takes this size after a call.
  std::optional<DimId> follows;
  /// The largest size that the model allows.
  std::optional<int64_t> limit;
};

/// A boolean is a 32-bit 0 or 1.
enum class Element : uint8_t { Real, Int, Bool };

/// Row-major. The examples of a batched tensor lie end to end, with no padding.
struct TensorType {
  Element element = Element::Real;
  bool batched = false;
  std::vector<DimId> dims;
  /// If not 0, the last `paddedDims` dimensions together are padded to a multiple of this.
  int64_t panel = 0;
  size_t paddedDims = 1;
  StoredType stored = StoredType::Word;
  /// A bit for each dimension of a quantised row, the lowest for the last of `dims`.
  uint32_t along = 0;

  /// Of what `elementCount` counts, which for a quantised tensor is bytes.
  size_t elementBytes() const { return unitBytes(stored); }
  bool isInRow(size_t axis) const {
    return dims.size() - axis <= 32 && along >> (dims.size() - 1 - axis) & 1;
  }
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
  enum class Source : uint8_t {
    Caller,
    ExampleKey,
    SeedKey,
    Step,
    Steps,
    Plateaus,
    Share,
    Option,
    Position
  };

  std::string name;
  TensorType type;
  Source source = Source::Caller;
  /// The dimension whose positions an integer input must hold, or an output does.
  std::optional<DimId> range;
};

struct Store {
  int global = 0;
  /// For a memory, the rows that the call appends. It then keeps its last ones, as many as the
  /// dimension that `follows` its own.
  TensorType type;
};

/// A dimension whose size a call computes.
struct Subset {
  DimId dim = 0;
  /// It, and then those whose formulas lead back to it.
  std::vector<DimId> followers;

  bool sizes(const TensorType &type) const;
};

struct Function {
  std::string name;
  std::vector<Port> inputs, outputs;
  /// Indices into `Manifest::globals`.
  std::vector<int> loads;
  std::vector<Store> stores;
  /// A function that must have run since the parameters last changed.
  std::optional<int> prepare;
  std::vector<Subset> subsets = {};
  /// One call runs decode steps until its examples are done.
  bool loops = false;
  /// What it gives for one example depends on the others of the call.
  bool readsAcrossBatch = false;

  const Subset &subsetOf(DimId dim) const;
};

/// A function that callers run by name. Both numbers index `Manifest::functions`.
struct Entry {
  std::string name;
  int function = 0;
  /// By the parameters, of the mean loss; and by inputs too, of any objective.
  std::optional<int> gradient, backward;
};

/// One step of a task's data pipeline. It makes the fields that `results` names.
struct Stage {
  std::string name;
  /// The arguments, by their kind and name.
  std::map<std::string, Constant> constants;
  std::map<std::string, DimId> dims;
  std::map<std::string, std::string> fields;
  std::vector<std::string> results;
};

/// The output `guess` predicts the field `text`, at the positions in the field `at` or at all.
struct Show {
  std::string guess, text;
  std::optional<std::string> at;
};

/// How the elements of an output become one figure of an evaluation.
enum class MetricKind : uint8_t {
  Mean,
  Perplexity,
  Ratio,
  Pearson,
  Spearman,
  Matthews,
  F1,
  SpanF1,
  ExactMatch,
  AnswerF1,
  MicroF1,
  MacroF1,
  /// The mean of a truth value that follows from a set of labels.
  SetMatch
};

/// The figure by which a run chooses its best weights.
struct Keep {
  std::string metric;
  bool highest = true;
};

/// A number that a flag sets for a task.
struct TaskOption {
  std::string flag, help;
  Element element = Element::Real;
  double usual = 0;
  std::optional<double> least, most;
  /// If any, the value is a position among these.
  std::vector<std::string> choices;
  /// The name of the input that takes it.
  std::string port;
};

struct Task {
  std::string name;
  int batch = 1;
  bool carryMemory = false;
  /// Indices into `Manifest::functions`.
  int gradient = 0, update = 0, evaluate = 0;
  std::vector<Stage> stages;
  std::optional<Show> show;
  /// An index into `Manifest::functions`.
  std::optional<int> predict = {};
  /// The outputs of `evaluate` that are not plain means.
  std::map<std::string, MetricKind> metrics = {};
  int64_t epochs = 1;
  std::optional<Keep> keep = {};
  /// So many validations in a row with no new best are a plateau, and so many plateaus end a run.
  std::optional<int64_t> patience = {}, plateaus = {};
  /// If not, it only predicts, and has none of the three functions of training.
  bool trains = true;
  std::vector<TaskOption> options = {};
  /// The function that adds to each gradient the global of the same parameter that it also loads.
  std::optional<int> accumulate = {};
  /// Whether it trains an adapter on frozen weights.
  bool adapts = false;
};

/// Whether its decode steps write a text for each prompt.
inline bool writesTexts(const Task &task) {
  return !task.stages.empty() &&
         (task.stages.front().name == "prompts" || task.stages.front().name == "sources");
}

/// A part of the model's source on which results depend.
struct Computation {
  enum class Kind : uint8_t { Entry, Loss, Prediction, Training };

  /// That of an entry, or `TASK.loss`, `TASK.predict.OUTPUT` or `TASK.training`.
  std::string name;
  Kind kind = Kind::Entry;
  /// The entry or the task, which `--only` may have left out.
  std::string owner;
  /// Changes when an edit may change the results.
  std::string fingerprint;
  /// Those that may change the results.
  std::set<std::string> settings;
};

/// What the runtime knows of a model. `docs/reference/formats.md` describes the JSON that it is
/// read from.
struct Manifest {
  std::string model;
  std::map<std::string, Constant> settings;
  std::vector<Dim> dims;
  std::vector<Global> globals;
  std::vector<Function> functions;
  std::optional<int> initialize;
  std::vector<Entry> entries;
  std::vector<Task> tasks;
  /// Empty for a program that was built from IR.
  std::vector<Computation> computations = {};
  /// The settings that `-D` gave, and those whose values follow from them.
  std::set<std::string> chosenSettings = {};
  std::optional<Adapter> adapter = {};
  /// The function that stores the first values of its factors.
  std::optional<int> initializeAdapter = {};
  /// Whether its source has the name of a model that comes with Weft, and another text.
  bool isNamesake = false;
};

/// Throws as JSON's conversions do.
Adapter parseAdapter(const nlohmann::json &json);

Manifest parseManifest(const nlohmann::json &json);
TensorType parseTensorType(const Manifest &manifest, const nlohmann::json &json);

} // namespace weft::runtime
