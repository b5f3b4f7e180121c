// How a kernel is cut into tiles, and who runs them.

#include "dialect/Fusion/Hints.h"
#include "dialect/Fusion/Passes.h"
#include "dialect/Fusion/Shapes.h"
#include "dialect/IR/Rewriting.h"
#include "dialect/IR/Stages.h"
#include "lowering/Schedule/Directives.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Names.h"
#include "lowering/Schedule/Tiles.h"

#include "llvm/ADT/StringExtras.h"

#include <numeric>

using namespace mlir;

namespace weft {

namespace {

constexpr int64_t kLongestTile = 1 << 16;
/// Of the tiled dimensions whose size is not fixed, together. The default tile of a weight
/// gradient may have three, and must be allowed.
constexpr int64_t kMostTilePositions = 1 << 23;
/// A reduction keeps two vectors, and buffers have slack for 64 elements.
constexpr int64_t kMostLanes = 32;
constexpr int64_t kMostPrefetchKib = 1 << 14;

Arg wordFor(KernelOp kernel, DimAttr dim) { return {spellAmong(loopDims(kernel), dim)}; }

Verdict lacksDim(KernelOp kernel, const std::string &word) {
  if (word == "batch" && RowLayout::of(kernel).isPerExample())
    return unfit("it runs one example at a time, so it has no 'batch' to cut");
  if (DimAttr rows = RowLayout::of(kernel).getRows(); word == "batch" && rows)
    return unfit("its '{0}' runs through all examples, and stands for 'batch'", scheduleName(rows));
  return unfit("it has no dimension '{0}', only [{1}]", word,
               llvm::join(llvm::map_to_vector(loopDims(kernel), scheduleName), ", "));
}

Verdict checkTiling(KernelOp kernel, Tiling tiling, const Limits &limits) {
  std::string name = scheduleName(tiling.dim);
  if (std::string reason = whyNotTile(kernel, tiling.dim); !reason.empty())
    return refused("tiles of '{0}' would change the result: {1}", name, reason);
  if (tiling.size > kLongestTile)
    return refused("a tile is at most {0} long", kLongestTile);
  int64_t step = std::gcd(tileStep(kernel, tiling.dim, limits.pairs), limits.lanes);
  if (tiling.size != tiling.dim.getSize() && tiling.size % step != 0)
    return refused("a tile of '{0}' must be a multiple of {1}, to hold whole {2}", name, step,
                   step == 2 ? "pairs of bf16" : "vectors");
  return {};
}

int64_t fitted(DimAttr dim, int64_t tile) {
  return dim.getSize() > 0 ? std::min(tile, dim.getSize()) : tile;
}

Verdict applyTile(const Args &args, Operation *op, const Limits &limits) {
  auto kernel = cast<KernelOp>(op);
  Schedule schedule = Schedule::of(kernel).ofOneTile();
  schedule.tiles.clear();
  for (const Arg &arg : args) {
    DimAttr dim = findDim(loopDims(kernel), arg.word);
    if (!dim)
      return lacksDim(kernel, arg.word);
    // A schedule goes on working when -D makes a dimension smaller than its tile.
    schedule.tiles.push_back({dim, fitted(dim, *arg.number)});
  }
  int64_t positions = 1;
  for (Tiling &tiling : schedule.tiles) {
    if (Verdict verdict = checkTiling(kernel, tiling, limits); !verdict.isDone())
      return verdict;
    // Nor does it depend on how wide the default panels are.
    tiling.size =
        fitted(tiling.dim, llvm::alignTo(tiling.size, tileStep(kernel, tiling.dim, limits.pairs)));
    if (positions *= tiling.dim.isStatic() ? 1 : tiling.size; positions > kMostTilePositions)
      return refused("a tile has at most {0} positions", kMostTilePositions);
  }
  schedule.applyTo(kernel);
  return {};
}

Dims tiledDims(const Schedule &schedule) {
  return llvm::map_to_vector<4>(schedule.tiles, [](Tiling tiling) { return tiling.dim; });
}

Dims parallelDims(KernelOp kernel, const Schedule &schedule) {
  return llvm::filter_to_vector<4>(tiledDims(schedule),
                                   [&](DimAttr dim) { return !schedule.runsInOrder(kernel, dim); });
}

Verdict applyParallel(const Args &args, Operation *op, const Limits &) {
  auto kernel = cast<KernelOp>(op);
  Schedule schedule = Schedule::of(kernel);
  Dims known = loopDims(kernel), named;
  if (RowLayout::of(kernel).isPerExample())
    known.push_back(DimAttr::getBatch(op->getContext()));
  for (const Arg &arg : args)
    if (!named.emplace_back(findDim(known, arg.word)))
      return lacksDim(kernel, arg.word);
  for (DimAttr dim : named) {
    if (std::string reason = whyNotParallel(kernel, dim); !reason.empty())
      return refused("threads along '{0}' would race: {1}; parts(N) gives each its own sum",
                     scheduleName(dim), reason);
    if (llvm::is_contained(subtract(loopDims(kernel), tiledDims(schedule)), dim))
      return refused("'{0}' has no tiles for threads to share; cut it with tile({0}: N)",
                     scheduleName(dim));
  }
  schedule.inOrder.clear();
  schedule.inOrder = subtract(parallelDims(kernel, schedule), named);
  if (!schedule.inOrder.empty())
    schedule.outer.clear();
  schedule.applyTo(kernel);
  return {};
}

Args wordsAmongLoops(KernelOp kernel, ArrayRef<DimAttr> dims) {
  Args args;
  for (DimAttr dim : dims)
    args.push_back(wordFor(kernel, dim));
  return args;
}

std::optional<Args> currentParallel(Operation *op, const Limits &) {
  auto kernel = cast<KernelOp>(op);
  Schedule schedule = Schedule::of(kernel);
  if (schedule.tiles.empty())
    return std::nullopt;
  return wordsAmongLoops(kernel, parallelDims(kernel, schedule));
}

/// All that can run in parallel, none, and all but one.
std::vector<Args> parallelOptions(Operation *op, const Limits &) {
  auto kernel = cast<KernelOp>(op);
  Dims free = parallelDims(kernel, Schedule::of(kernel).ofOneTile());
  if (free.empty())
    return {};
  std::vector<Args> options = {wordsAmongLoops(kernel, free), {}};
  for (DimAttr dim : free.size() > 1 ? free : Dims())
    options.push_back(wordsAmongLoops(kernel, subtract(free, dim)));
  return options;
}

Verdict applyOuter(const Args &args, Operation *op, const Limits &limits) {
  auto kernel = cast<KernelOp>(op);
  if (limits.isGpu())
    return {Verdict::OtherKind, "a GPU chooses the order of its blocks"};
  Schedule schedule = Schedule::of(kernel);
  Dims free = parallelDims(kernel, schedule);
  if (free.size() < 2)
    return unfit("outer tiles order the parallel tiles of several dimensions, and it has {0}",
                 spellDims(free));
  schedule.outer.clear();
  for (const Arg &arg : args) {
    DimAttr dim = findDim(free, arg.word);
    if (!dim)
      return unfit("it has no parallel tiles of '{0}', only of {1}", arg.word, spellDims(free));
    int64_t inner = std::ranges::find(schedule.tiles, dim, &Tiling::dim)->size;
    schedule.outer.push_back({dim, llvm::divideCeilSigned(*arg.number, inner) * inner});
  }
  schedule.applyTo(kernel);
  return {};
}

Args tileArgs(Operation *kernel, ArrayRef<Tiling> tiles) {
  Args args;
  for (Tiling tiling : tiles)
    args.push_back({wordFor(cast<KernelOp>(kernel), tiling.dim).word, tiling.size});
  return args;
}

std::optional<Args> currentTile(Operation *op, const Limits &) {
  return tileArgs(op, Schedule::of(op).tiles);
}

std::optional<Args> currentOuter(Operation *op, const Limits &) {
  Args args = tileArgs(op, Schedule::of(op).outer);
  return args.empty() ? std::nullopt : std::optional(args);
}

/// So many tiles along one dimension, or along all.
std::vector<Args> outerOptions(Operation *op, const Limits &) {
  std::vector<Args> options;
  for (int64_t count : {1, 2, 4, 16}) {
    SmallVector<Tiling> larger = Schedule::of(op).tiles;
    for (Tiling &tiling : larger) {
      tiling.size *= count;
      options.push_back(tileArgs(op, tiling));
    }
    if (count > 1 && larger.size() > 1)
      options.push_back(tileArgs(op, larger));
  }
  return options;
}

Verdict applyParts(const Args &args, Operation *op, const Limits &) {
  Schedule schedule = Schedule::of(op);
  schedule.parts = *args.front().number;
  if (schedule.parts > kMostParts)
    return refused("there are at most {0} partial sums", kMostParts);
  if (std::string reason = whyNotParts(cast<KernelOp>(op), schedule);
      schedule.parts > 1 && !reason.empty())
    return unfit("it cannot be split into partial sums: {0}", reason);
  schedule.applyTo(op);
  return {};
}

std::optional<Args> currentParts(Operation *op, const Limits &) {
  int64_t parts = Schedule::of(op).parts;
  return parts > 1 ? std::optional(Args{{"", parts}}) : std::nullopt;
}

/// A matmul's epilogue and a packing have the width of their panels.
bool hasPlainLoops(KernelOp kernel) {
  auto hasPanels = [](Operation &op) { return isa<PackOp>(op) || RegisterTile::of(&op); };
  return !loopDims(kernel).empty() && (llvm::none_of(*kernel.getBody(), hasPanels) ||
                                       !kernel.getBody()->getOps<ReduceOp>().empty());
}

Verdict applyVectorize(const Args &args, Operation *op, const Limits &limits) {
  int64_t lanes = *args.front().number;
  if (limits.isGpu())
    return {Verdict::OtherKind, "a GPU has threads in place of vectors"};
  if (!hasPlainLoops(cast<KernelOp>(op)))
    return unfit("it has no loops but a matmul's, whose width 'registers' sets");
  if (!llvm::isPowerOf2_64(lanes) || lanes > kMostLanes)
    return refused("a vector has a power of two of elements, up to {0}", kMostLanes);
  Schedule schedule = Schedule::of(op);
  schedule.lanes = lanes == limits.lanes ? 0 : lanes;
  schedule.applyTo(op);
  return {};
}

std::optional<Args> currentVectorize(Operation *op, const Limits &limits) {
  if (limits.isGpu() || !hasPlainLoops(cast<KernelOp>(op)))
    return std::nullopt;
  int64_t lanes = Schedule::of(op).lanes;
  return Args{{"", lanes > 0 ? lanes : limits.lanes}};
}

bool hasRegisterTile(Operation *op) {
  return llvm::any_of(*cast<KernelOp>(op).getBody(),
                      [](Operation &inner) { return RegisterTile::of(&inner).has_value(); });
}

Verdict applyPrefetch(const Args &args, Operation *op, const Limits &limits) {
  if (limits.isGpu())
    return {Verdict::OtherKind, "a GPU has 'in_flight' in its place"};
  if (!hasRegisterTile(op))
    return unfit("it has no matmul, whose inner loop would do the fetching");
  Schedule schedule = Schedule::of(op);
  schedule.prefetchKib = args.empty() ? 0 : *args.front().number;
  if (schedule.prefetchKib > kMostPrefetchKib)
    return refused("a tile prefetches at most {0} KiB", kMostPrefetchKib);
  schedule.applyTo(op);
  return {};
}

std::optional<Args> currentPrefetch(Operation *op, const Limits &limits) {
  if (limits.isGpu() || !hasRegisterTile(op))
    return std::nullopt;
  int64_t kib = Schedule::of(op).prefetchKib;
  return kib > 0 ? Args{{"", kib}} : Args();
}

std::vector<Args> prefetchOptions(Operation *op, const Limits &limits) {
  if (!currentPrefetch(op, limits))
    return {};
  std::vector<Args> options = numberOptions({128, 256, 512, 1024});
  options.emplace_back();
  return options;
}

Dims bandDims(KernelOp kernel) {
  if (!kernel.getStripAttr())
    return {};
  return llvm::filter_to_vector<4>(
      subtract(loopDims(kernel), kernel.getStripAttr()),
      [&](DimAttr dim) -> bool { return findBandGather(*kernel.getBody(), dim); });
}

Verdict applyBand(const Args &args, Operation *op, const Limits &) {
  auto kernel = cast<KernelOp>(op);
  if (!kernel.getStripAttr())
    return {Verdict::OtherKind, "only an attention has a band"};
  Schedule schedule = Schedule::of(kernel);
  schedule.band = args.empty() ? nullptr : findDim(loopDims(kernel), args.front().word);
  if (!args.empty() && !schedule.band)
    return lacksDim(kernel, args.front().word);
  if (schedule.band && !llvm::is_contained(bandDims(kernel), schedule.band))
    return refused("a band of '{0}' would change the result: more than one range of it is read",
                   args.front().word);
  schedule.applyTo(kernel);
  return {};
}

std::optional<Args> currentBand(Operation *op, const Limits &) {
  auto kernel = cast<KernelOp>(op);
  if (DimAttr band = Schedule::of(kernel).band)
    return Args{wordFor(kernel, band)};
  return bandDims(kernel).empty() ? std::nullopt : std::optional(Args());
}

std::vector<Args> bandOptions(Operation *op, const Limits &) {
  std::vector<Args> options = {{}};
  for (DimAttr dim : bandDims(cast<KernelOp>(op)))
    options.push_back({wordFor(cast<KernelOp>(op), dim)});
  return options;
}

/// Null if the kernel has no mask.
DimAttr maskedKeys(Operation *op) {
  DimAttr keys;
  op->walk([&](arith::SelectOp select) {
    if (select->hasAttr(kHidesKeysAttr))
      keys = dimsOf(select->getParentOp()->getResult(0)).back();
  });
  return keys;
}

/// Null unless `op` is a kernel that skips some of its keys.
DimAttr boundedKeys(Operation *op) {
  auto kernel = dyn_cast<KernelOp>(op);
  return kernel ? kernel.getKeysAttr() : nullptr;
}

Verdict hintSkip(const Args &args, Operation *op, const Limits &) {
  if (!isa<KernelOp>(op))
    return {Verdict::OtherKind, "only an attention skips keys"};
  if (!maskedKeys(op))
    return unfit("it has no mask, so there are no keys to skip");
  setHint(op, &Hints::allKeys, args.empty());
  return {};
}

Verdict checkSkip(const Args &args, Operation *op, const Limits &) {
  DimAttr keys = boundedKeys(op);
  if (args.empty() || (keys && findDim(keys, args.front().word)))
    return {};
  return {isa<KernelOp>(op) ? Verdict::Unfit : Verdict::OtherKind,
          "it has no mask that hides a range of '" + args.front().word + "' from a query"};
}

std::optional<Args> currentSkip(Operation *op, const Limits &) {
  if (Hints::of(op).allKeys)
    return Args();
  DimAttr keys = boundedKeys(op);
  return keys ? std::optional(Args{{scheduleName(keys)}}) : std::nullopt;
}

std::vector<Args> skipOptions(Operation *op, const Limits &limits) {
  if (!currentSkip(op, limits))
    return {};
  return {{}, {{scheduleName(maskedKeys(op))}}};
}

} // namespace

namespace directives {

const DirectiveKind tile = {.name = "tile",
                            .shape = "p*",
                            .example = "tile(head: 1, seq: 48)",
                            .ofKernel = true,
                            .onKernels = applyTile,
                            .current = currentTile};

const DirectiveKind parallel = {.name = "parallel",
                                .shape = "w*",
                                .example = "parallel(head, seq)",
                                .ofKernel = true,
                                .onKernels = applyParallel,
                                .current = currentParallel,
                                .options = parallelOptions};

const DirectiveKind outer = {.name = "outer",
                             .shape = "p+",
                             .example = "outer(inner: 512, seq: 768)",
                             .ofKernel = true,
                             .onKernels = applyOuter,
                             .current = currentOuter,
                             .options = outerOptions};

const DirectiveKind parts = {
    .name = "parts",
    .shape = "n",
    .example = "parts(16)",
    .ofKernel = true,
    .onKernels = applyParts,
    .current = currentParts,
    .options = [](Operation *, const Limits &) { return numberOptions({1, 2, 4, 8, 16, 32}); }};

const DirectiveKind vectorize = {
    .name = "vectorize",
    .shape = "n",
    .example = "vectorize(16)",
    .ofKernel = true,
    .onKernels = applyVectorize,
    .current = currentVectorize,
    .options = [](Operation *, const Limits &) { return numberOptions({1, 4, 8, 16, 32}); }};

const DirectiveKind prefetch = {.name = "prefetch",
                                .shape = "n?",
                                .example = "prefetch(256), or prefetch() for none",
                                .ofKernel = true,
                                .onKernels = applyPrefetch,
                                .current = currentPrefetch,
                                .options = prefetchOptions};

const DirectiveKind band = {.name = "band",
                            .shape = "w?",
                            .example = "band(offset), or band() for none",
                            .ofKernel = true,
                            .onKernels = applyBand,
                            .current = currentBand,
                            .options = bandOptions};

const DirectiveKind skip = {.name = "skip",
                            .shape = "w?",
                            .example = "skip(key), or skip() for none",
                            .onTensors = hintSkip,
                            .onKernels = checkSkip,
                            .current = currentSkip,
                            .options = skipOptions};

} // namespace directives
} // namespace weft
