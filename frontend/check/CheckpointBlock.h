#pragma once

#include "frontend/check/Evaluator.h"

namespace weft::frontend {

struct CheckpointBlock {
  CheckpointTensors tensors;
  std::map<std::string, Setting> settings;
};

CheckpointClaims readClaims(const Module &module);

/// Runs the `checkpoint` blocks of a model's files, each after those of the files that it uses.
/// With no `config`, whatever depends on one is skipped, and the tensors are still checked.
std::optional<CheckpointBlock> readCheckpointBlocks(Evaluator &evaluator,
                                                    const ForeignConfig *config);

} // namespace weft::frontend
