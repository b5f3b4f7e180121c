#pragma once

#include "runtime/weights/Weights.h"
#include "tools/weft/Driver.h"

namespace weft::tools {

/// Whether `--config` names weights in int8 or int4. Its faults are left for the frontend to tell.
bool hasQuantizedConfig(const Request &request);

/// Makes the frontend's IR that of a program for the weights of `--config`, if they are narrow.
/// Those of an import are widened instead, where the program could not otherwise do its job.
/// It also marks the memories for `--kv-cache`.
void adoptStorage(mlir::ModuleOp module, const Request &request);

/// Marks the parameters for `weft-narrow`, and declares their balances.
void markStorage(mlir::ModuleOp module, const runtime::StorageByName &storage);

/// That of the request's `--config`. A config that cannot be read is reported by the frontend.
std::optional<runtime::Adapter> storedAdapter(const Request &request);

} // namespace weft::tools
