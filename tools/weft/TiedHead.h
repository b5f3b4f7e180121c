#pragma once

#include "frontend/Checkpoint.h"
#include "runtime/support/Json.h"
#include "runtime/weights/Safetensors.h"

// `tie_word_embeddings`: whether a language model's head has the embedding's parameter.

namespace weft::tools {

/// Refuses a checkpoint that unties what the block ties, unless it has the tensors of both. The
/// import then sees that they are equal.
void refuseUntiedHead(const frontend::ForeignConfig &config,
                      const frontend::CheckpointTensors &layout, const runtime::Safetensors &file);

/// Sets the key in an exported config, where transformers would take it otherwise than the block.
void declareTiedHead(runtime::Json &config, const frontend::CheckpointTensors &layout);

} // namespace weft::tools
