#pragma once

#include "dialect/IR/WeftOps.h"
#include "dialect/Transforms/Rules.h"

#include "llvm/Support/FormatVariadic.h"

namespace weft {

/// When a directive acts.
enum class Phase : uint8_t {
  /// On the frontend's IR.
  Sums,
  /// On prepared IR, ahead of packing and fusion.
  Tensors,
  /// On kernels that have their default schedule.
  Kernels
};

/// What directives need to know of the target.
struct Limits {
  std::string target;
  int64_t lanes = 0;
  /// Matmuls take their K elements two at a time, as in bf16.
  bool pairs = false;

  bool isGpu() const { return target == "cuda" || target == "opencl"; }
};

/// What became of one directive on one op. A rule may name many ops, and a directive passes over
/// those that it does not concern. That is an error only if it concerns none.
struct Verdict {
  /// `OtherKind` and `Unfit` are passed over. The second has the more telling reason.
  enum Kind : uint8_t { OtherKind, Unfit, Refused, Done };

  Kind kind = Done;
  std::string reason = {};

  bool isDone() const { return kind == Done; }
};

template <typename... Values>
Verdict unfit(const char *format, Values &&...values) {
  return {Verdict::Unfit, llvm::formatv(format, std::forward<Values>(values)...)};
}

template <typename... Values>
Verdict refused(const char *format, Values &&...values) {
  return {Verdict::Refused, llvm::formatv(format, std::forward<Values>(values)...)};
}

using Args = std::vector<Arg>;

/// All that one directive of the language is. An op is left as it was unless the verdict is `Done`.
struct DirectiveKind {
  using Apply = Verdict (*)(const Args &, mlir::Operation *, const Limits &);

  llvm::StringLiteral name;
  /// A regular expression over its arguments: `w` for a word, `n` a number, `p` a pair of them.
  llvm::StringLiteral shape;
  llvm::StringLiteral example;
  /// It acts on the kernel that is named after an op, and not on the op.
  bool ofKernel = false;
  /// It does more than set attributes, so it cannot be tried on a kernel and taken back.
  bool rewrites = false;
  /// Of two directives with one of these, only the later counts.
  llvm::StringLiteral slot = name;

  Apply onSums = nullptr, onTensors = nullptr, onKernels = nullptr;
  /// For one that only leaves a hint: whether fusion has been able to follow it.
  Apply afterFusion = nullptr;
  /// What holds for an op once its last phase is over, if the directive has a say there.
  std::optional<Args> (*current)(mlir::Operation *, const Limits &) = nullptr;
  /// What a search might try. Some of it may be refused.
  std::vector<Args> (*options)(mlir::Operation *, const Limits &) = nullptr;

  Apply in(Phase phase) const {
    if (phase == Phase::Kernels)
      return onKernels ? onKernels : afterFusion;
    return phase == Phase::Sums ? onSums : onTensors;
  }
};

/// In the order in which they are applied: each may depend on those before it.
llvm::ArrayRef<const DirectiveKind *> directiveKinds();
const DirectiveKind *findDirective(llvm::StringRef name);
/// Why no op could take `directive`, whatever the model. Empty if its spelling is right.
std::string whyMisspelt(const Directive &directive);

/// One option for each number.
std::vector<Args> numberOptions(llvm::ArrayRef<int64_t> numbers);
/// `; did you mean 'x'?` if one of `candidates` is close to `word`.
std::string nearestTo(llvm::StringRef word, llvm::ArrayRef<std::string> candidates);

namespace directives {
extern const DirectiveKind chunk, contract, split, layout, store, recompute, place;
extern const DirectiveKind registers, order, unroll, stretch, singleRow, pack, fuse;
extern const DirectiveKind tile, parallel, outer, parts, vectorize, prefetch, band, skip;
extern const DirectiveKind threads, inFlight, owners, keyBlock, block;
} // namespace directives

} // namespace weft
