#pragma once

#include "dialect/Transforms/NominalSizes.h"
#include "lowering/Schedule/Describe.h"
#include "lowering/Schedule/Schedule.h"
#include "lowering/Schedule/Undo.h"

#include <random>

// The schedules that one kernel can have.

namespace weft::tune {

/// Draws that are the same with any standard library.
class Dice {
public:
  explicit Dice(uint64_t seed) : engine(seed) {}

  size_t below(size_t count) { return engine() % count; }
  double unit() { return static_cast<double>(engine() >> 11) * 0x1p-53; }
  bool chance(double probability) { return unit() < probability; }
  template <typename Items>
  const auto &pick(const Items &items) {
    return items[below(items.size())];
  }
  /// An index, as likely as its weight. Some weight must be positive.
  size_t weighted(llvm::ArrayRef<double> weights);

private:
  std::mt19937_64 engine;
};

/// One directive on one op, and the arguments that it would take there.
struct Choice {
  mlir::Operation *op = nullptr;
  const DirectiveKind *kind = nullptr;
  std::vector<Args> options;
};

struct TileChoice {
  DimAttr dim;
  bool isParallel = false;
  /// Ascending. The dimension may also stay whole.
  std::vector<int64_t> sizes;
};

class Space {
public:
  Space(KernelOp kernel, const Limits &limits, const NominalSizes &sizes)
      : kernel(kernel), limits(limits), sizes(sizes) {}

  /// All but the tiles. Each option is legal as the only change to the kernel's schedule, but for
  /// tiles that must then hold whole panels of another width.
  std::vector<Choice> choices() const;
  std::vector<TileChoice> tileChoices() const;

  /// Changes one thing in the kernel's attributes, unless there is nothing to change. What follows
  /// from a hint shows only when the model is lowered again, with the kernel's `rules`.
  void mutate(Dice &dice) const;
  Rules rules(const FunctionScope &scope) const;

private:
  bool apply(const DirectiveKind &kind, const Args &args, mlir::Operation *op) const;
  void mutateTiles(llvm::ArrayRef<TileChoice> choices, Dice &dice) const;
  void retile(llvm::ArrayRef<Tiling> tiles) const;

  KernelOp kernel;
  const Limits &limits;
  const NominalSizes &sizes;
};

/// The positions of `dim` in one call of the kernel's grid: of all examples, if it gives their
/// rows.
double extentOf(KernelOp kernel, DimAttr dim, const NominalSizes &sizes);

} // namespace weft::tune
