#include "lowering/Gpu/GpuKernel.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Gpu/Barriers.h"
#include "lowering/Gpu/Block.h"
#include "lowering/Gpu/BlockGrid.h"
#include "lowering/Gpu/Library.h"
#include "lowering/Gpu/Ptx.h"
#include "lowering/Host/HostProgram.h"
#include "lowering/Schedule/Legality.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Compression.h"

#include <sstream>

namespace weft::gpu {

namespace {

namespace internal = Halide::Internal;

std::string asText(llvm::json::Object json) {
  return llvm::formatv("{0}", llvm::json::Value(std::move(json)));
}

/// It compiles only once in each process.
internal::CodeGen_GPU_Dev &generatorFor(Backend backend) {
  static std::map<Backend, std::unique_ptr<internal::CodeGen_GPU_Dev>> generators;
  auto &generator = generators[backend];
  if (!generator) {
    Halide::Target host(Halide::Target::Linux, Halide::Target::X86, 64,
                        {Halide::Target::CUDACapability80, Halide::Target::CLDoubles});
    generator = backend == Backend::Cuda ? internal::new_CodeGen_PTX_Dev(host)
                                         : internal::new_CodeGen_OpenCL_Dev(host);
    generator->init_module();
  }
  return *generator;
}

/// The statement that every thread of a launch runs.
class GpuEmitter {
public:
  GpuEmitter(mlir::func::FuncOp routine, const Target &target)
      : routine(routine), target(target),
        schedule(BlockSchedule::of(routine).value_or(BlockSchedule())), sweeps(planSweeps(routine)),
        grid(routine, code, tile) {
    // Only the code itself shows whether it needs a workspace.
    statement = code.capture([&] { emitTask(blockIndex()); });
    if (!memory->rooms.empty())
      statement = code.capture([&] { emitTasksInTurn(); });
    if (target.backend == Backend::OpenCl)
      statement = makeBarriersUnconditional(statement, threadIndex(), threads());
    statement = internal::Allocate::make(kShared, Halide::Int(32), Halide::MemoryType::GPUShared,
                                         {memory->sharedWords}, internal::const_true(), statement);
    enter(threadName(), threads(), internal::ForType::GPUThread);
    enter(blockName(), grid.blocks, internal::ForType::GPUBlock);
  }

  std::string listing(const std::string &name) const {
    std::ostringstream stream;
    stream << "kernel " << name << " {\n" << statement << "}\n";
    return stream.str();
  }

  void addTo(internal::CodeGen_GPU_Dev &generator, const std::string &name) const {
    generator.add_kernel(halide::lowerReals(statement), name, grid.arguments);
  }

  /// `module` is what the generator made of this kernel, and on CUDA of any others.
  std::string source(const std::string &module, const std::string &name) const {
    return target.backend == Backend::Cuda ? ptx::complete(ptx::extract(module, name), threads())
                                           : module;
  }

  std::string describe(const std::string &module, const std::string &name) const {
    std::string text = source(module, name);
    llvm::SmallVector<uint8_t> packed;
    llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(text), packed);
    llvm::json::Array workspace;
    for (const BlockMemory::Room &room : memory->rooms)
      workspace.push_back(describeCount(routine, room.dims, room.factor));
    llvm::json::Object header{{"name", name},
                              {"packed_bytes", packed.size()},
                              {"source_bytes", text.size()},
                              {"threads", threads()},
                              {"owners", schedule.owners},
                              {"shared_bytes", memory->sharedWords * sizeof(float)},
                              {"workspace", std::move(workspace)}};
    return asText(std::move(header)) + '\0' + llvm::toStringRef(packed).str();
  }

private:
  static std::string blockName() { return "grid" + internal::gpu_block_name(0); }
  static std::string threadName() { return "block" + internal::gpu_thread_name(0); }
  static Expr blockIndex() { return internal::Variable::make(Halide::Int(32), blockName()); }
  static Expr threadIndex() { return internal::Variable::make(Halide::Int(32), threadName()); }
  int threads() const { return static_cast<int>(schedule.threads); }

  void enter(const std::string &name, const Expr &count, internal::ForType kind) {
    statement = internal::For::make(name, 0, count, kind, Halide::Partition::Never,
                                    target.backend == Backend::Cuda ? Halide::DeviceAPI::CUDA
                                                                    : Halide::DeviceAPI::OpenCL,
                                    statement);
  }

  /// Each block has a stretch of the workspace, so there are only as many as can run at once.
  void emitTasksInTurn() {
    takesTurns = true;
    code.loop(quotientUp(grid.tasks - blockIndex(), grid.blocks),
              [&](const Expr &turn) { emitTask(code.let(blockIndex() + turn * grid.blocks)); });
  }

  void emitTask(const Expr &task) {
    grid.forTilesOf(task, [&] {
      emitTile();
      if (takesTurns || grid.repeats())
        code.barrier();
    });
  }

  int passingWords() const {
    int words = threads();
    for (const Sweep &sweep : sweeps)
      if (std::optional<SharedTile> shared = sweep.core ? SharedTile::of(sweep.core) : std::nullopt)
        words = std::max(words, sharedWordsOf(*shared, target.precision));
    return words;
  }

  void emitTile() {
    bool isRough = target.backend == Backend::Cuda && routine->hasAttr(kAttentionAttr);
    halide::Elements elements(tile, isRough ? ptx::exponential : halide::exponential);
    auto keep = [&](mlir::Value value, const View &view) {
      elements.setReader(value, [view](const Position &position) { return view.read(position); });
    };
    for (auto [input, view] : llvm::zip(routine.getArguments(), grid.operands))
      keep(input, view);
    narrowToWhatIsSeen(elements);
    memory.emplace(passingWords(), code.let(blockIndex() * grid.workspaceOfBlock));
    Block block{code,
                tile,
                elements,
                target,
                {threadIndex(), threads()},
                static_cast<int>(schedule.inFlight)};
    for (const Sweep &sweep : sweeps) {
      if (target.backend == Backend::Cuda)
        block.all.index = code.let(ptx::threadIndex(threads()));
      Sink sink{sweep.values, {}};
      for (unsigned result : sweep.results)
        sink.views.push_back(grid.operands[routine.getNumArguments() + result]);
      if (sweep.results.empty())
        sink.views.push_back(memory->allocate(typeOf(sweep.values.front()), tile, code));
      emitSweep(block, sweep, sink);
      if (sweep.results.empty()) {
        code.barrier();
        keep(sweep.values.front(), sink.views.front());
      }
    }
  }

  void narrowToWhatIsSeen(const halide::Elements &elements) {
    auto narrow = [&](DimAttr dim, const Expr &first, const Expr &end) {
      Span &span = tile.spans[dim];
      // It keeps a position even if all are hidden, as a tile always has.
      Expr limit = span.origin + span.extent;
      span.origin = code.let(Halide::max(Halide::min(first, limit - 1), span.origin));
      span.extent = code.let(Halide::min(Halide::max(end, span.origin + 1), limit) - span.origin);
    };
    Schedule cut = Schedule::of(routine);
    if (cut.keys) {
      auto boundAt = [&](mlir::Value bounds, bool isLast) {
        DimAttr queries = dimsOf(bounds).back();
        Position position;
        position.coordinates[queries] =
            tile[queries].origin + (isLast ? tile[queries].extent - 1 : 0);
        return elements.at(bounds, position);
      };
      auto bounds = routine.getArguments().take_back(2);
      narrow(cut.keys, boundAt(bounds.front(), false), boundAt(bounds.back(), true));
    }
    if (cut.band) {
      auto [first, end] =
          elements.reach(findBandGather(routine.front(), cut.band).getIndices().front());
      narrow(cut.band, first, end);
    }
  }

  void emitSweep(Block &block, const Sweep &sweep, const Sink &sink) {
    if (!sweep.core)
      emitPointwise(block, sink);
    else if (auto scatter = llvm::dyn_cast<ScatterAddOp>(sweep.core))
      scatterInto(block, scatter, sink.views.front(), sweep.results.empty());
    else if (SharedTile::of(sweep.core))
      emitProduct(block, llvm::cast<ContractOp>(sweep.core), sink);
    else
      emitReduction(block, sweep.core, sink);
  }

  /// The runtime clears a result.
  void scatterInto(Block &block, ScatterAddOp scatter, View view, bool inTile) {
    if (inTile) {
      spread(code, tile, dimsOf(scatter), Position(), block.all, 1,
             [&](llvm::MutableArrayRef<Site> sites) {
               code.run(view.write(0, view.offset(sites.front().position)));
             });
      code.barrier();
    }
    view.accumulates = true;
    emitScatter(block, scatter, view, inTile, grid.owners);
  }

  mlir::func::FuncOp routine;
  const Target &target;
  BlockSchedule schedule;
  std::deque<Sweep> sweeps;
  Code code;
  Tile tile;
  BlockGrid grid;
  std::optional<BlockMemory> memory;
  bool takesTurns = false;
  Stmt statement;
};

std::string textOfLibraryCall(const Routine &routine, KernelOutput output) {
  std::string call = asText(describeLibraryCall(routine.function.get()));
  return output == KernelOutput::Object ? call
                                        : "// " + routine.name + " is cuBLASLt's: " + call + "\n";
}

std::vector<std::string> textsOf(llvm::ArrayRef<const Routine *> routines, const Target &target,
                                 KernelOutput output) {
  std::vector<std::string> texts(routines.size());
  std::map<size_t, GpuEmitter> emitters;
  for (auto [index, routine] : llvm::enumerate(routines)) {
    mlir::func::FuncOp function = routine->function.get();
    if (libraryProductIn(function.front()))
      texts[index] = textOfLibraryCall(*routine, output);
    else if (output == KernelOutput::Statement)
      texts[index] = GpuEmitter(function, target).listing(routine->name);
    else
      emitters.try_emplace(index, function, target);
  }
  if (emitters.empty())
    return texts;
  internal::CodeGen_GPU_Dev &generator = generatorFor(target.backend);
  for (const auto &[index, emitter] : emitters)
    emitter.addTo(generator, routines[index]->name);
  std::string module = generator.compile_to_src().data();
  for (const auto &[index, emitter] : emitters)
    texts[index] = output == KernelOutput::Object ? emitter.describe(module, routines[index]->name)
                                                  : emitter.source(module, routines[index]->name);
  return texts;
}

llvm::Error writeOutput(const Routine &routine, const std::string &text, const Target &target,
                        KernelOutput output, const std::string &path) {
  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  if (output != KernelOutput::Object)
    stream << text;
  else if (llvm::Error error = writeTextObject(routine.function.get().getContext(),
                                               target.symbolOf(routine.name), text, target, stream))
    return error;
  return llvm::writeToOutput(path, [&](llvm::raw_ostream &file) {
    file << object;
    return llvm::Error::success();
  });
}

} // namespace
} // namespace weft::gpu

void weft::prepareGpuCompiler(const Target &target) { gpu::generatorFor(target.backend); }

llvm::Error weft::compileGpuRoutines(llvm::ArrayRef<const Routine *> routines, const Target &target,
                                     KernelOutput output, llvm::ArrayRef<std::string> paths) {
  std::vector<std::string> texts;
  try {
    texts = gpu::textsOf(routines, target, output);
  } catch (const Halide::Error &error) {
    return llvm::createStringError(error.what());
  }
  for (auto [routine, text, path] : llvm::zip_equal(routines, texts, paths))
    if (llvm::Error error = gpu::writeOutput(*routine, text, target, output, path))
      return error;
  return llvm::Error::success();
}
