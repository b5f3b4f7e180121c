#pragma once

#include "runtime/data/CommonOptions.h"

namespace weft::tools {

/// The `--data` of `weft quantize`, as batches for the task or the entry that reads it.
class Sample {
public:
  /// `options.name` may be empty if the data or the weights leave one choice. `manifest` must have
  /// its learned sizes, and outlive this.
  Sample(const runtime::Manifest &manifest, const runtime::CommonOptions &options,
         std::optional<int> stepLimit);

  /// Runs its function on one batch. `session` may be that of another build of the model.
  const runtime::Frame &run(runtime::Session &session, int64_t step, runtime::Memory &memory) const;
  runtime::Memory emptyMemory() const { return runtime::Memory::carriedIf(carriesMemory); }

  /// Of the task or the entry, and of its function.
  std::string name, function;
  bool isTask = false, carriesMemory = false;
  std::unique_ptr<runtime::Dataset> data;
  int64_t steps = 0;
};

} // namespace weft::tools
