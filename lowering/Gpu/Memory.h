#pragma once

#include "lowering/Gpu/View.h"

namespace weft::gpu {

inline const std::string kShared = "shared_memory", kWorkspace = "workspace", kStages = "stages";

/// After each row of a matrix that threads store as `Fragments`, so that they meet in no bank.
inline constexpr int kFragmentPadding = 8;

/// What a block has to itself: shared memory and, for tensors that are too large for it or whose
/// sizes only a call knows, a range of the workspace.
///
/// Shared memory ends in *stages*, equal parts for copies that are under way. The device decides
/// how many there are.
class BlockMemory {
public:
  /// So many elements of the workspace, times the sizes of `dims`, each in whole warps.
  struct Room {
    int64_t factor = 1;
    Dims dims;
  };

  /// The first `passing` words of shared memory are for what one phase alone needs.
  BlockMemory(int passing, int64_t sharedBytes, Expr workspaceStart);

  View allocate(TensorType type, const Tile &tile, Code &code);
  /// With padded rows. One that `mayYield` leaves half of shared memory to others.
  View allocateMatrix(TensorType type, const Tile &tile, Code &code, bool mayYield);
  /// The first of so many words of shared memory, which are taken even if they do not fit.
  int reserve(int words);
  /// The same in every stage, counted from its start.
  int reserveInStage(int words);
  /// Takes back all that `body` is given.
  void scoped(llvm::function_ref<void()> body);

  static Expr stages();
  static Expr startOfStage(const Expr &index);
  /// Gives the above their values in `kernel`, once all memory is dealt out.
  Stmt bindStages(const Stmt &kernel) const;

  /// With one stage, and with nothing of a fixed size left to the workspace.
  bool holdsAll() const;

  /// The most that were ever in use.
  int sharedWords = 0, stageWords = 0;
  std::vector<Room> rooms;

private:
  View allocate(TensorType type, const Tile &tile, Code &code, int padding, int spare);

  int limit, sharedEnd = 0, stageEnd = 0;
  Expr workspaceEnd;
};

} // namespace weft::gpu
