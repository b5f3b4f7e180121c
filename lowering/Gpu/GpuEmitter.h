#pragma once

#include "lowering/Gpu/Block.h"
#include "lowering/Gpu/BlockGrid.h"
#include "lowering/Plan/Launch.h"

#include "llvm/Support/JSON.h"

namespace weft::gpu {

/// The statement that every thread of a compiled kernel's launch runs.
class GpuEmitter {
public:
  GpuEmitter(const Routine &routine, const Target &target);
  GpuEmitter(const GpuEmitter &) = delete;

  int threads() const { return static_cast<int>(schedule.threads); }
  const std::vector<Halide::Internal::DeviceArgument> &arguments() const { return grid.arguments; }
  std::string listing() const;
  /// As `runtime/gpu/Routine.h` reads it.
  llvm::json::Object describeLaunch() const;

  std::string name;
  Stmt statement;

private:
  void enter(const std::string &loop, const Expr &count, Halide::Internal::ForType kind);
  void emitTasksInTurn();
  void emitTask(const Expr &task);
  void emitTile();
  void emitSweeps(Block &block);
  void emitSweep(Block &block, const Sweep &sweep, const Sink &sink);
  void startMemory(int passingWords, int64_t sharedBytes);

  mlir::func::FuncOp routine;
  const Target &target;
  BlockSchedule schedule;
  Code code;
  Tile tile;
  BlockGrid grid;
  BlockMemory memory{0, 0, 0};
  bool takesTurns = false, holdsOperands = true;
};

} // namespace weft::gpu
