#pragma once

#include "runtime/support/Json.h"
#include "runtime/tokens/Tokenizer.h"
#include "runtime/weights/Safetensors.h"

// The files beside a checkpoint's `config.json`, which a checkpoint block reads as objects in it:
// `preprocessor_config`, and the modules of `sentence_transformers`.

namespace weft::tools {

/// The config of `folder`, with those objects.
runtime::Json readWholeConfig(const runtime::Path &folder);
/// Adds the tensors of the modules that the block has read of.
void addModuleTensors(const runtime::Path &folder, const std::set<std::string> &readKeys,
                      runtime::Safetensors &file);
/// Moves those objects and tensors of an export to their own files.
void splitSideFiles(runtime::Json &config, std::vector<runtime::StoredTensor> &tensors,
                    runtime::Tokenizer::Files &files);

} // namespace weft::tools
