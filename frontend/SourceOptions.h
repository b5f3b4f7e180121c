#pragma once

#include "runtime/support/Adapter.h"

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace weft::frontend {

/// An adapter for all of a model's entries and tasks, or changes to the one that a task asks for.
struct AdapterOptions {
  /// Of the parameters that are adapted, and of those that learn as a whole beside them.
  std::vector<std::string> patterns, also;
  std::optional<int> rank;
  std::optional<double> alpha;
  /// That of a run, in place of all these.
  std::optional<runtime::Adapter> stored;
  /// For a command that needs only the model's own parameters.
  bool isOff = false;
};

struct SourceOptions {
  std::string path;
  /// Each is `NAME=VALUE`.
  std::vector<std::string> defines;
  /// A weights folder, whose `config.json` gives the settings that `defines` does not.
  std::string configFolder;
  /// Where `use` looks for the standard library.
  std::string libraryFolder;
  /// Of the user's source files, if they are not UTF-8.
  std::string encoding = {};
  /// The entries and tasks to emit, or empty for all.
  std::vector<std::string> only = {};
  /// Whether to make `Model::listing`.
  bool lists = false;
  /// Whether the IR's interface gets the fingerprints by which weights know their model.
  bool fingerprints = true;
  /// If any of these words names an entry or a task, the others are left out.
  std::vector<std::string> mentioned = {};
  AdapterOptions adapter = {};
};

/// A `-D` or an `--only` that is malformed or does not fit the model: wrong usage, exit status 2.
struct DefineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

} // namespace weft::frontend
