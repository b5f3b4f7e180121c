#pragma once

#include "runtime/data/Dataset.h"
#include "runtime/session/Selection.h"
#include "runtime/weights/Weights.h"

namespace weft::runtime {

struct OpenModel {
  std::shared_ptr<const Tokenizer> tokenizer;
  std::shared_ptr<const Vocabularies> vocabularies;
};

/// Where a task's weights and data come from. An empty string or optional was not given.
struct CommonOptions {
  /// The entry or task.
  std::string name;
  std::string weights, tokenizer, out, encoding;
  std::vector<std::string> data;
  std::optional<int> batch;
  std::optional<uint64_t> seed;
  std::optional<double> threshold;
  ColumnFlags columns;
  bool markers = false;
  /// As in `DataOptions`.
  bool isForeign = false;
  /// What was given for the options of tasks.
  OptionTexts taskFlags;
  int threads = 1;
  /// Set for a model that is already open, and whose parameters stay as they are.
  std::optional<OpenModel> open;
};

/// Gives the parameters that `functions` need the values in `--weights`, or else fresh ones.
void setParameters(Session &session, const CommonOptions &options, Weights::Use use,
                   std::span<const int> functions);
/// For commands whose results would mean nothing with fresh parameters, unless `--seed` asks.
void requireWeights(const Manifest &manifest, const CommonOptions &options);

/// `--tokenizer`, or else the one in `--out` or `--weights`, or else null.
std::shared_ptr<const Tokenizer> findTokenizer(const Manifest &manifest,
                                               const CommonOptions &options);
/// Those of `--out` or `--weights`, or else null.
std::shared_ptr<const Vocabularies> findVocabularies(const CommonOptions &options);
[[noreturn]] void refuseMissingTokenizer(const CommonOptions &options);

/// `--data` for `task`, with that tokenizer and the stored vocabularies.
DataOptions dataOptions(const Manifest &manifest, const Task &task, const CommonOptions &options);

} // namespace weft::runtime
