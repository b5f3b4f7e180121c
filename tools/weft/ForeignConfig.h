#pragma once

#include "frontend/Checkpoint.h"
#include "runtime/support/Json.h"

// The `config.json` of a Hugging Face folder, to and from the keys that a checkpoint block names.

namespace weft::tools {

/// Every key, those within objects and lists as "a.b" and "a.0". One that transformers reads in
/// several places is in all of them, and one that is absent has its default.
frontend::ForeignConfig describeConfig(const runtime::Path &path, runtime::Json json);

/// What transformers takes for the keys that a config of this `model_type` leaves out.
runtime::Json defaultsFor(const runtime::Json &config);

runtime::Json jsonOf(const frontend::Setting &setting);
/// Null if the key is absent.
runtime::Json valueOf(const frontend::ForeignConfig &config, const std::string &key);
/// Where the key "a.b" lies in a config.
runtime::Json::json_pointer placeOf(const std::string &key);

/// One spelling for all the places of such a key.
std::string canonicalKey(const std::string &key);

/// The object that has these keys.
runtime::Json nestKeys(const std::map<std::string, frontend::Setting> &keys);

/// Gives the usual keys the names that the config's `model_type` has for them.
void useOwnNames(runtime::Json &config);

} // namespace weft::tools
