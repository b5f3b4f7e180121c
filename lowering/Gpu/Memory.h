#pragma once

#include "lowering/Gpu/View.h"

namespace weft::gpu {

inline const std::string kShared = "shared_memory", kWorkspace = "workspace";

/// What a block has to itself: shared memory and, for tensors that are too large for it or whose
/// sizes only a call knows, a stretch of the workspace.
class BlockMemory {
public:
  /// So many elements of the workspace, times the sizes of `dims`, each in whole warps.
  struct Room {
    int64_t factor = 1;
    Dims dims;
  };

  /// The first `passing` words of shared memory are for what one sweep alone needs.
  BlockMemory(int passing, Expr workspaceStart)
      : sharedWords(passing), workspaceEnd(std::move(workspaceStart)) {}

  View allocate(TensorType type, const Tile &tile, Code &code);

  int sharedWords;
  std::vector<Room> rooms;

private:
  Expr workspaceEnd;
};

} // namespace weft::gpu
