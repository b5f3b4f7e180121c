#pragma once

#include "frontend/check/Evaluator.h"

namespace weft::frontend {

struct CheckpointBlock {
  CheckpointTensors tensors;
  std::map<std::string, Setting> settings;
};

/// Runs the `checkpoint` block of `main`, if it has one. With no `config`, whatever depends on one
/// is skipped, and the tensors are still checked.
std::optional<CheckpointBlock> readCheckpointBlock(Evaluator &evaluator, const Module &main,
                                                   const ForeignConfig *config);

} // namespace weft::frontend
