#pragma once

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace weft {

/// Turns the frontend's functions of one example into batched, differentiated functions that hold
/// only load, store, constant, literal, iota, size, map, reduce, two-factor contract, gather,
/// scatter_add, rename, and attention kernels of those ops. Runs on the module.
void buildPreparePipeline(mlir::OpPassManager &manager);

/// Registers every pass of `Passes.td`, and the pipeline above as `weft-prepare`.
void registerTransformsPasses();

} // namespace weft
