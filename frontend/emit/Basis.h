#pragma once

#include "frontend/emit/Emitter.h"

namespace weft::frontend {

/// A comparison turns a NaN into an ordinary truth value, and `argmax` into an ordinary position.
/// The basis of such a `choice` is a real tensor, over some of its dimensions, that is a NaN where
/// it rests on one, and infinite where it rests on an infinite maximum. Null if it rests on no
/// real.
mlir::Value emitBasis(Emitter &emitter, mlir::Value choice, Range range);

} // namespace weft::frontend
