#pragma once

#include "lowering/Halide/Storage.h"

namespace weft::gpu {

using Halide::Expr;
using Halide::Internal::Stmt;

/// The statements of one thread, in Halide's IR, written from first to last.
///
/// Halide's scheduling language cannot say where a barrier goes, or let several stages share one
/// range of shared memory. So GPU kernels enter below it, and use its code generators.
class Code {
public:
  /// Evaluates `value` here, once.
  Expr let(const Expr &value);
  void run(const Stmt &statement);
  void loop(const Expr &count, llvm::function_ref<void(const Expr &)> body);
  /// An undefined condition holds.
  void when(const Expr &condition, llvm::function_ref<void()> body);
  /// Waits for the block's other threads, and for what they have stored.
  void barrier();
  /// An array of the thread's own. It lives in registers if all its indices are constants.
  std::string registers(Halide::Type type, int count);

  /// Takes away what `body` writes.
  Stmt capture(llvm::function_ref<void()> body);

private:
  /// Each wraps all that follows it.
  std::vector<std::function<Stmt(Stmt)>> pending;
};

Expr load(Halide::Type type, const std::string &buffer, const Expr &index);
Stmt store(const std::string &buffer, const Expr &index, const Expr &value);

/// These fold constants, and take their operands not to be negative.
Expr quotient(const Expr &dividend, const Expr &divisor);
Expr remainder(const Expr &dividend, const Expr &divisor);
Expr quotientUp(const Expr &dividend, const Expr &divisor);
Expr times(const Expr &a, const Expr &b);

/// Either may be undefined, which stands for true.
Expr both(const Expr &first, const Expr &second);

/// The real `value` where `condition` holds, as an undefined one does.
Expr zeroUnless(const Expr &condition, const Expr &value);

std::optional<int> fixedValue(const Expr &value);

} // namespace weft::gpu
