// The threads of a GPU's block, and what they hold together. These depend on each other, so
// `findBlockFault` checks them once all are applied.

#include "lowering/Schedule/BlockSchedule.h"
#include "lowering/Schedule/Directives.h"
#include "lowering/Schedule/Stream.h"

using namespace mlir;

namespace weft {

namespace {

/// A directive for one number of a `BlockSchedule`.
template <int64_t BlockSchedule::*Field>
struct BlockField {
  static Verdict apply(const Args &args, Operation *op, const Limits &) {
    std::optional<BlockSchedule> block = BlockSchedule::of(op);
    if (!block)
      return {Verdict::OtherKind, "that is for a GPU; put the rule in 'for cuda, opencl'"};
    (*block).*Field = *args.front().number;
    block->applyTo(op);
    return {};
  }

  static std::optional<Args> current(Operation *op, const Limits &) {
    std::optional<BlockSchedule> block = BlockSchedule::of(op);
    bool isOptional = Field == &BlockSchedule::owners || Field == &BlockSchedule::keyBlock;
    if (!block || (isOptional && (*block).*Field == BlockSchedule().*Field))
      return std::nullopt;
    return Args{{"", (*block).*Field}};
  }
};

Verdict applyKeyBlock(const Args &args, Operation *op, const Limits &limits) {
  if (llvm::Error error = Stream::overKeys(cast<KernelOp>(op)).takeError())
    return {Verdict::Unfit, llvm::toString(std::move(error))};
  return BlockField<&BlockSchedule::keyBlock>::apply(args, op, limits);
}

Verdict applyBlock(const Args &args, Operation *op, const Limits &limits) {
  if (!limits.isGpu())
    return {Verdict::OtherKind, "that is for a GPU; put the rule in 'for cuda, opencl'"};
  if (!SharedTile::of(op))
    return {isa<ContractOp>(op) ? Verdict::Unfit : Verdict::OtherKind,
            "it is not a matmul that a block stages in shared memory"};
  SharedTile{*args[0].number, *args[1].number, *args[2].number}.applyTo(op);
  return {};
}

std::optional<Args> currentBlock(Operation *op, const Limits &limits) {
  std::optional<SharedTile> tile = limits.isGpu() ? SharedTile::of(op) : std::nullopt;
  if (!tile)
    return std::nullopt;
  return Args{{"", tile->rows}, {"", tile->columns}, {"", tile->terms}};
}

std::vector<Args> blockOptions(Operation *, const Limits &) {
  std::vector<Args> options;
  for (int64_t rows : {16, 32, 64, 128})
    for (int64_t columns : {16, 32, 64, 128})
      for (int64_t terms : {16, 32, 64})
        options.push_back({{"", rows}, {"", columns}, {"", terms}});
  return options;
}

} // namespace

namespace directives {

const DirectiveKind threads = {
    .name = "threads",
    .shape = "n",
    .example = "threads(256)",
    .ofKernel = true,
    .onKernels = BlockField<&BlockSchedule::threads>::apply,
    .current = BlockField<&BlockSchedule::threads>::current,
    .options = [](Operation *, const Limits &) { return numberOptions({32, 64, 128, 256, 512}); }};

const DirectiveKind inFlight = {
    .name = "in_flight",
    .shape = "n",
    .example = "in_flight(4)",
    .ofKernel = true,
    .onKernels = BlockField<&BlockSchedule::inFlight>::apply,
    .current = BlockField<&BlockSchedule::inFlight>::current,
    .options = [](Operation *, const Limits &) { return numberOptions({1, 2, 4, 8, 16}); }};

const DirectiveKind owners = {
    .name = "owners",
    .shape = "n",
    .example = "owners(64)",
    .ofKernel = true,
    .onKernels = BlockField<&BlockSchedule::owners>::apply,
    .current = BlockField<&BlockSchedule::owners>::current,
    .options = [](Operation *, const Limits &) { return numberOptions({1, 4, 16, 64, 256}); }};

const DirectiveKind keyBlock = {
    .name = "key_block",
    .shape = "n",
    .example = "key_block(64)",
    .ofKernel = true,
    .onKernels = applyKeyBlock,
    .current = BlockField<&BlockSchedule::keyBlock>::current,
    .options = [](Operation *, const Limits &) { return numberOptions({16, 32, 64, 128}); }};

const DirectiveKind block = {.name = "block",
                             .shape = "nnn",
                             .example = "block(64, 64, 32), for rows, columns and K elements",
                             .onKernels = applyBlock,
                             .current = currentBlock,
                             .options = blockOptions};

} // namespace directives
} // namespace weft
