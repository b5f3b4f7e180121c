#pragma once

namespace weft::frontend {

struct CheckpointTensors {};

} // namespace weft::frontend
