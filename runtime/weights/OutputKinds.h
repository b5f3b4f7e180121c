#pragma once

#include "runtime/support/Output.h"
#include "runtime/weights/Safetensors.h"

namespace weft::runtime {

/// What `--svg` draws.
OutputKind pictureOutput();
/// A run's `loss.svg`.
OutputKind lossCurveOutput();

/// For a file that only an earlier output around it could vouch for, where there is none.
OutputKind unrecognised(std::string noun);
/// A safetensors file whose metadata `accepts`.
OutputKind tensorsOutput(std::string noun, std::function<bool(const Metadata &)> accepts);
/// A JSON object in Weft's format that has `key`, such as "settings" or "dims".
OutputKind jsonOutput(std::string noun, std::string key);

/// Where `call --grad` may write, as `claimOutput` gives it.
Path claimGradients(const Path &path);
void writeGradients(const Path &path, std::vector<StoredTensor> tensors);

} // namespace weft::runtime
