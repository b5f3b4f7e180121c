#include "lowering/Tune/Space.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Tiles.h"

#include <numeric>

using namespace mlir;

namespace weft::tune {

namespace {

constexpr std::array<int64_t, 20> kMultiples = {1,  2,  3,  4,   6,   8,   12,  16,  24,   32,
                                                48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048};
constexpr double kLongestOffered = 4096;

/// A tile best holds whole register tiles.
int64_t registerRowsAlong(KernelOp kernel, DimAttr dim) {
  for (Operation &op : *kernel.getBody())
    if (std::optional<RegisterTile> block = RegisterTile::of(&op); block && block->row == dim)
      return block->rows;
  return 1;
}

/// How much a directive matters, roughly, beside the others.
double weightOf(const NominalSizes &sizes, const Choice &choice) {
  if (llvm::is_contained({&directives::registers, &directives::band, &directives::skip},
                         choice.kind))
    return 3;
  if (choice.kind == &directives::singleRow) {
    DimAttr row = RegisterTile::of(choice.op)->row;
    return extentOf(kernelOf(choice.op), row, sizes) > 1 ? 0.2 : 3;
  }
  bool isOfOneTensor = llvm::is_contained(
      {&directives::store, &directives::recompute, &directives::place}, choice.kind);
  return isOfOneTensor ? 0.15 : 1;
}

} // namespace

size_t Dice::weighted(ArrayRef<double> weights) {
  double rest = unit() * std::accumulate(weights.begin(), weights.end(), 0.0);
  size_t chosen = 0;
  for (size_t index = 0; index < weights.size() && rest >= 0; ++index) {
    chosen = weights[index] > 0 ? index : chosen;
    rest -= weights[index];
  }
  return chosen;
}

double extentOf(KernelOp kernel, DimAttr dim, const NominalSizes &sizes) {
  // A table of distances is as long as the calls so far have made it.
  if (dim.isLearned() && kernel.getStripAttr() && dim == findBand(kernel)) {
    double distances = 0;
    for (DimAttr end : withoutBatch(dimsOf(findBandGather(*kernel.getBody(), dim).getIndices()[0])))
      distances += sizes.of(end);
    return distances;
  }
  bool spansExamples = dim.isPerExample() && !RowLayout::of(kernel).isPerExample();
  return sizes.of(dim) * (spansExamples ? sizes.of(DimAttr::getBatch(dim.getContext())) : 1);
}

bool Space::apply(const DirectiveKind &kind, const Args &args, Operation *op) const {
  // What only checks the outcome of a hint has no outcome to see yet.
  bool onlyHints = !kind.onKernels || &kind == &directives::skip;
  Undo undo(kernel);
  bool isLegal = (!kind.onTensors || kind.onTensors(args, op, limits).isDone()) &&
                 (onlyHints || kind.onKernels(args, op, limits).isDone()) &&
                 !(limits.isGpu() && findBlockFault(kernel));
  if (isLegal)
    undo.dismiss();
  return isLegal;
}

std::vector<Choice> Space::choices() const {
  std::vector<Choice> found;
  auto offer = [&](const DirectiveKind *kind, Operation *op) {
    Choice choice{op, kind, kind->options(op, limits)};
    llvm::erase_if(choice.options, [&](const Args &args) {
      Undo undo(kernel);
      return !apply(*kind, args, op);
    });
    if (choice.options.size() > (kind->current(op, limits) || kind->ofKernel ? 1 : 0))
      found.push_back(std::move(choice));
  };
  for (const DirectiveKind *kind : directiveKinds()) {
    if (kind->rewrites || !kind->options)
      continue;
    if (kind->ofKernel || kind == &directives::skip)
      offer(kind, kernel);
    else
      for (Operation &op : KernelOp(kernel).getBody()->without_terminator())
        offer(kind, &op);
  }
  return found;
}

std::vector<TileChoice> Space::tileChoices() const {
  std::vector<TileChoice> found;
  for (DimAttr dim : loopDims(kernel)) {
    if (!whyNotTile(kernel, dim).empty())
      continue;
    TileChoice choice{dim, whyNotParallel(kernel, dim).empty(), {}};
    int64_t step = std::lcm(tileStep(kernel, dim, limits.pairs), registerRowsAlong(kernel, dim));
    for (int64_t multiple : kMultiples)
      if (static_cast<double>(step * multiple) <
          std::min(extentOf(kernel, dim, sizes), kLongestOffered))
        choice.sizes.push_back(step * multiple);
    if (!choice.sizes.empty())
      found.push_back(std::move(choice));
  }
  return found;
}

/// Keeps split-K if the new tiles can use it.
void Space::retile(ArrayRef<Tiling> tiles) const {
  int64_t parts = Schedule::of(kernel).parts;
  Args args;
  for (Tiling tiling : tiles)
    args.push_back({spellAmong(loopDims(kernel), tiling.dim), tiling.size});
  if (apply(directives::tile, args, kernel) && parts > 1)
    apply(directives::parts, {{"", parts}}, kernel);
}

void Space::mutateTiles(ArrayRef<TileChoice> choices, Dice &dice) const {
  SmallVector<Tiling> tiles = Schedule::of(kernel).tiles;
  const TileChoice &choice = dice.pick(choices);
  auto *own = std::ranges::find(tiles, choice.dim, &Tiling::dim);
  if (own == tiles.end()) {
    tiles.insert(tiles.begin() + dice.below(tiles.size() + 1),
                 {choice.dim, dice.pick(choice.sizes)});
  } else if (dice.chance(0.1)) {
    tiles.erase(own);
  } else if (tiles.size() > 1 && dice.chance(0.15)) {
    std::swap(*own, tiles[(own - tiles.begin() + 1) % tiles.size()]);
  } else {
    // Mostly a neighbour of the present size.
    int64_t place = llvm::lower_bound(choice.sizes, own->size) - choice.sizes.begin();
    place += dice.pick(std::array{-3, -2, -1, -1, 1, 1, 2, 3});
    own->size = dice.chance(0.2)
                    ? dice.pick(choice.sizes)
                    : choice.sizes[std::clamp<int64_t>(place, 0, std::ssize(choice.sizes) - 1)];
  }
  retile(tiles);
}

void Space::mutate(Dice &dice) const {
  std::vector<TileChoice> tiles = tileChoices();
  std::vector<Choice> others = choices();
  if (!tiles.empty() && (others.empty() || dice.chance(0.4))) {
    mutateTiles(tiles, dice);
    return;
  }
  if (others.empty())
    return;
  const Choice &choice = others[dice.weighted(
      llvm::map_to_vector(others, std::bind_front(weightOf, std::cref(sizes))))];
  apply(*choice.kind, dice.pick(choice.options), choice.op);
  if (choice.kind != &directives::registers)
    return;
  SmallVector<Tiling> fitted = Schedule::of(kernel).tiles;
  for (Tiling &tiling : fitted) {
    int64_t step =
        std::lcm(tileStep(kernel, tiling.dim, limits.pairs), registerRowsAlong(kernel, tiling.dim));
    tiling.size = std::max<int64_t>(1, (tiling.size + step / 2) / step) * step;
  }
  retile(fitted);
}

Rules Space::rules(const FunctionScope &scope) const {
  Rules found;
  auto add = [&](Operation *op) {
    std::vector<Directive> directives = directivesOf(op, Phase::Kernels, limits);
    if (directives.empty())
      return;
    found.push_back(ruleFor(scope.nameOf(op), scope, Phase::Kernels, limits));
    found.back().directives = std::move(directives);
  };
  KernelOp own = kernel;
  if (own.getStripAttr())
    add(own);
  for (Operation &op : own.getBody()->without_terminator())
    add(&op);
  return found;
}

} // namespace weft::tune
