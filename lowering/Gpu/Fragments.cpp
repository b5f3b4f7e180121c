#include "lowering/Gpu/Fragments.h"

#include "lowering/Gpu/Ptx.h"

namespace weft::gpu {

namespace {

constexpr int kWarp = kWarpThreads;

int squaredUp(int64_t count) { return static_cast<int>(llvm::alignTo(count, kFragmentSide)); }

/// The most of `warps` that can share `count` rows or columns evenly.
int warpsAlong(int64_t count, int warps) {
  return count == 0 ? 1 : std::gcd(squaredUp(count) / kFragmentSide, warps);
}

std::pair<int, int> warpsDownAndAcross(int64_t rowCount, int64_t columnCount, int threads) {
  int down = warpsAlong(rowCount, threads / kWarp);
  return {down, warpsAlong(columnCount, threads / kWarp / down)};
}

/// The low bits of `number`, moved to the places that are set in `mask`.
Expr deposit(const Expr &number, int mask) {
  Expr moved = 0;
  for (int bit = 0; mask != 0; mask &= mask - 1)
    moved += ((number >> bit++) & 1) * (mask & -mask);
  return moved;
}

} // namespace

Fragments::Fragments(const Block &block, int64_t rowCount, int64_t columnCount)
    : height(squaredUp(rowCount)), width(squaredUp(columnCount)) {
  Code &code = block.code;
  const Expr &thread = block.all.index;
  auto [down, across] = warpsDownAndAcross(rowCount, columnCount, block.all.size);
  Expr warp = quotient(thread, kWarp);
  firstRow = code.let(remainder(warp, down) * (height / down));
  firstColumn = code.let(remainder(quotient(warp, down), across) * (width / across));
  for (int row = 0; row < height / down; row += kSquare)
    rows.push_back(code.let(firstRow + quotient(remainder(thread, kWarp), kQuad) + row));
  for (int column = 0; column < width / across; column += kSquare)
    for (int second : {0, 1})
      columns.push_back(code.let(firstColumn + remainder(thread, kQuad) * 2 + (column + second)));

  rowSharers = (kQuad - 1) | ((across - 1) * down * kWarp);
  int repeaters = (block.all.size - 1) & ~(down * across * kWarp - 1);
  if (columns.empty()) {
    columns.emplace_back(0);
    repeaters |= kQuad - 1;
  }
  if (repeaters != 0)
    isOwner = code.let((thread & repeaters) == 0);
}

int64_t Fragments::elementsOfThread(int64_t rowCount, int64_t columnCount, int threads) {
  auto [down, across] = warpsDownAndAcross(rowCount, columnCount, threads);
  return int64_t{squaredUp(rowCount)} / (int64_t{down} * kSquare) *
         std::max(squaredUp(columnCount) / (across * kQuad), 1);
}

bool Fragments::hasWholeRows(int64_t rowCount, int64_t columnCount, int threads) {
  return warpsDownAndAcross(rowCount, columnCount, threads).second == 1;
}

Registers::Registers(Code &code, int count, const Expr &start)
    : count(count), name(code.registers(Halide::Float(32), count)) {
  for (int index = 0; start.defined() && index < count; ++index)
    set(code, index, start);
}

void combineAcross(Block &block, llvm::MutableArrayRef<Expr> parts, int sharers,
                   llvm::function_ref<Expr(const Expr &, const Expr &)> combine) {
  Code &code = block.code;
  for (int bit = 1; block.target.backend == Backend::Cuda && bit < kWarp; bit *= 2) {
    if ((sharers & bit) != 0)
      for (Expr &part : parts)
        part = code.let(combine(part, code.let(ptx::exchange(part, bit))));
    sharers &= ~bit;
  }
  for (; sharers != 0 && !parts.empty();
       parts = parts.drop_front(std::min<size_t>(parts.size(), kWordsToCombine))) {
    llvm::MutableArrayRef<Expr> some = parts.take_front(kWordsToCombine);
    auto wordOf = [&](size_t part, const Expr &thread) {
      return thread + static_cast<int>(part) * block.all.size;
    };
    for (auto [index, part] : llvm::enumerate(some))
      code.run(store(kShared, wordOf(index, block.all.index), Halide::reinterpret<int32_t>(part)));
    code.barrier();
    Expr first = code.let(block.all.index & ~sharers);
    for (auto [index, part] : llvm::enumerate(some)) {
      auto partOf = [&](const Expr &thread) {
        return Halide::reinterpret(part.type(),
                                   load(Halide::Int(32), kShared, wordOf(index, thread)));
      };
      std::string total = code.registers(part.type(), 1);
      code.run(store(total, 0, partOf(first)));
      code.loop((1 << llvm::popcount<unsigned>(sharers)) - 1, [&](const Expr &other) {
        code.run(store(total, 0,
                       combine(code.let(load(part.type(), total, 0)),
                               code.let(partOf(first + deposit(other + 1, sharers))))));
      });
      part = code.let(load(part.type(), total, 0));
    }
    code.barrier();
  }
}

} // namespace weft::gpu
