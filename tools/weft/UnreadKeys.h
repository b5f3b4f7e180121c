#pragma once

#include "frontend/Frontend.h"
#include "runtime/support/Files.h"
#include "runtime/support/Json.h"

// The keys of a config that change the result in transformers, and that a checkpoint block need not
// read while the model is seen to have their values.

namespace weft::tools {

/// Refuses a config that has such a key with another value, or has one by default.
void refuseUnreadKeys(const runtime::Path &path, const runtime::Json &config,
                      const frontend::Model &model);

/// Gives such keys of an exported config the model's values, and refuses where one is not plain.
void settleUnreadKeys(const runtime::Path &path, runtime::Json &config,
                      const frontend::Model &model);

/// The entries of an imported config that have such keys, for an export to write again.
runtime::Json decisiveEntries(const runtime::Json &config,
                              const frontend::CheckpointTensors &layout);

/// `entries`, without those in which the block reads a key.
runtime::Json unreadEntries(const runtime::Json &entries,
                            const frontend::CheckpointTensors &layout);

} // namespace weft::tools
