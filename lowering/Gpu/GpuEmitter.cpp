#include "lowering/Gpu/GpuEmitter.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Gpu/Barriers.h"
#include "lowering/Gpu/Library.h"
#include "lowering/Gpu/Ptx.h"
#include "lowering/Gpu/StreamEmitter.h"
#include "lowering/Gpu/Visibility.h"

#include <sstream>

namespace weft::gpu {

namespace {

namespace internal = Halide::Internal;

std::string blockName() { return "grid" + internal::gpu_block_name(0); }
std::string threadName() { return "block" + internal::gpu_thread_name(0); }
Expr blockIndex() { return internal::Variable::make(Halide::Int(32), blockName()); }
Expr threadIndex() { return internal::Variable::make(Halide::Int(32), threadName()); }

void keep(halide::Elements &elements, mlir::Value value, const View &view) {
  elements.setReader(value, [view](const Position &position) { return view.read(position); });
}

} // namespace

GpuEmitter::GpuEmitter(const Routine &routine, const Target &target)
    : name(routine.name), routine(routine.function.get()), target(target),
      schedule(BlockSchedule::of(this->routine).value_or(BlockSchedule())),
      grid(this->routine, code, tile) {
  // Only the code itself shows what memory it needs.
  auto emitOneTask = [&] { emitTask(blockIndex()); };
  statement = code.capture(emitOneTask);
  if (schedule.streamed && !memory.holdsAll()) {
    holdsOperands = false;
    statement = code.capture(emitOneTask);
  }
  if (!memory.rooms.empty())
    statement = code.capture([&] { emitTasksInTurn(); });
  if (memory.stageWords > 0)
    grid.addScalar(kStages);

  if (target.backend == Backend::Cuda)
    statement = internal::LetStmt::make(kShared, ptx::sharedMemory(), memory.bindStages(statement));
  else
    statement = internal::Allocate::make(
        kShared, Halide::Int(32), Halide::MemoryType::GPUShared, {memory.sharedWords},
        internal::const_true(), makeBarriersUnconditional(statement, threadIndex(), threads()));
  enter(threadName(), threads(), internal::ForType::GPUThread);
  enter(blockName(), grid.blocks, internal::ForType::GPUBlock);
}

std::string GpuEmitter::listing() const {
  std::ostringstream stream;
  stream << "kernel " << name << " {\n" << statement << "}\n";
  return stream.str();
}

llvm::json::Object GpuEmitter::describeLaunch() const {
  llvm::json::Array workspace;
  for (const BlockMemory::Room &room : memory.rooms)
    workspace.push_back(describeCount(routine, room.dims, room.factor));
  llvm::json::Object launch{{"name", name},
                            {"threads", threads()},
                            {"owners", schedule.owners},
                            {"shared_bytes", memory.sharedWords * sizeof(float)},
                            {"workspace", std::move(workspace)}};
  if (memory.stageWords > 0) {
    launch["stage_bytes"] = memory.stageWords * sizeof(float);
    launch["most_stages"] = ptx::kMostStages;
  }
  return launch;
}

void GpuEmitter::enter(const std::string &loop, const Expr &count, internal::ForType kind) {
  statement = internal::For::make(loop, 0, count, kind, Halide::Partition::Never,
                                  target.backend == Backend::Cuda ? Halide::DeviceAPI::CUDA
                                                                  : Halide::DeviceAPI::OpenCL,
                                  statement);
}

/// Each block has a range of the workspace, so there are only as many as can run at once.
void GpuEmitter::emitTasksInTurn() {
  takesTurns = true;
  code.loop(quotientUp(grid.tasks - blockIndex(), grid.blocks),
            [&](const Expr &turn) { emitTask(code.let(blockIndex() + turn * grid.blocks)); });
}

void GpuEmitter::emitTask(const Expr &task) {
  grid.forTilesOf(task, [&] {
    emitTile();
    if (takesTurns || grid.repeats())
      code.barrier();
  });
}

void GpuEmitter::startMemory(int passingWords, int64_t sharedBytes) {
  memory = BlockMemory(passingWords, sharedBytes, code.let(blockIndex() * grid.workspaceOfBlock));
}

void GpuEmitter::emitTile() {
  bool isCuda = target.backend == Backend::Cuda;
  halide::Elements elements(tile, isCuda ? ptx::primitives(routine->hasAttr(kAttentionAttr))
                                         : halide::Primitives());
  for (auto [input, view] : llvm::zip(routine.getArguments(), grid.operands))
    keep(elements, input, view);
  narrowToWhatIsSeen(routine, tile, elements, code);
  Block block{code,
              tile,
              elements,
              target,
              {threadIndex(), threads()},
              static_cast<int>(schedule.inFlight)};
  if (!schedule.streamed) {
    emitSweeps(block);
    return;
  }
  Stream stream = llvm::cantFail(Stream::of(routine.front(), schedule.rows, schedule.streamed));
  StreamLayout layout(stream, tile, schedule, holdsOperands);
  startMemory(layout.passingWords(routine.front(), target.precision),
              isCuda ? kSharedBytesOnRequest : kSharedBytes);
  emitStream(block, tile, memory, layout, routine.front(), grid.operands, grid.owners);
}

void GpuEmitter::emitSweeps(Block &block) {
  std::deque<Sweep> sweeps = planSweeps(routine);
  int passingWords = threads();
  for (const Sweep &sweep : sweeps)
    if (std::optional<SharedTile> shared = sweep.core ? SharedTile::of(sweep.core) : std::nullopt)
      passingWords = std::max(passingWords, sharedWordsOf(*shared, target.precision));
  startMemory(passingWords, kSharedBytes);
  for (const Sweep &sweep : sweeps) {
    if (target.backend == Backend::Cuda)
      block.all.index = code.let(ptx::threadIndex(threads()));
    Sink sink{sweep.values, {}};
    for (unsigned result : sweep.results)
      sink.views.push_back(grid.operands[routine.getNumArguments() + result]);
    if (sweep.results.empty())
      sink.views.push_back(memory.allocate(typeOf(sweep.values.front()), tile, code));
    emitSweep(block, sweep, sink);
    if (sweep.results.empty()) {
      code.barrier();
      keep(block.elements, sweep.values.front(), sink.views.front());
    }
  }
}

void GpuEmitter::emitSweep(Block &block, const Sweep &sweep, const Sink &sink) {
  auto scatter = llvm::dyn_cast_if_present<ScatterAddOp>(sweep.core);
  if (!scatter) {
    sweep.core ? emitSum(block, sweep.core, sink) : emitPointwise(block, sink);
    return;
  }
  // The runtime clears a result.
  const View &view = sink.views.front();
  bool inTile = sweep.results.empty();
  if (inTile) {
    spread(code, tile, dimsOf(scatter), Position(), block.all, 1,
           [&](llvm::MutableArrayRef<Site> sites) {
             code.when(sites.front().inside,
                       [&] { code.run(view.write(0, view.offset(sites.front().position))); });
           });
    code.barrier();
  }
  emitScatter(block, scatter, view, inTile, grid.owners);
}

} // namespace weft::gpu
