#pragma once

#include "frontend/Checkpoint.h"
#include "runtime/support/Json.h"

// The `config.json` of a Hugging Face folder, to and from the keys that a checkpoint block names.

namespace weft::tools {

/// Every key, those within objects and lists as "a.b" and "a.0". One that transformers reads in
/// several places is in all of them.
frontend::ForeignConfig describeConfig(const runtime::Path &path, runtime::Json json);

/// One spelling for all the places of such a key.
std::string canonicalKey(const std::string &key);

/// The object that has these keys.
runtime::Json nestKeys(const std::map<std::string, frontend::Setting> &keys);

} // namespace weft::tools
