#pragma once

#include "frontend/Diagnostics.h"
#include "frontend/emit/Adaptation.h"
#include "frontend/emit/Value.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace weft::frontend {

/// A place in the inlined program, from which random numbers get their identity: the hash of a path
/// of names, each with its count among its siblings. Edits elsewhere do not move it.
struct Site {
  uint32_t hash = 0;
  llvm::SmallDenseMap<llvm::StringRef, uint32_t> visits;

  Site enter(llvm::StringRef name);
};

/// What is known of the task that is being emitted.
struct Recipe {
  llvm::DenseSet<const Global *> frozen;
  llvm::DenseMap<const Global *, double> rateScales;
  /// The parameters that its loss reaches, but for the frozen ones.
  std::vector<Global *> trained;
  /// By the names of their flags.
  mlir::NamedAttrList options;
  /// Whether it has called `adapt`.
  bool adapts = false;
};

/// What all functions of a model share while it is elaborated, and where elaboration stands.
class Context {
public:
  Context(mlir::ModuleOp module, Diagnostics &diagnostics)
      : module(module), diagnostics(diagnostics), dims(*module.getContext()) {}

  /// Reports an error, at the user's call if it lies in the library, and throws `Abandon`.
  [[noreturn]] void fail(Fault fault, Range range, const llvm::Twine &message, Notes notes = {});
  [[noreturn]] void mismatch(const Operand &found, const llvm::Twine &expected);
  /// Reports a limit and throws `Halt`.
  [[noreturn]] void exceed(const llvm::Twine &message);
  /// Counts work against the limit on a model's size.
  void spend(int64_t operations);

  template <typename T>
  const T &expect(const Operand &operand, llvm::StringRef what) {
    if (const T *value = operand.as<T>())
      return *value;
    mismatch(operand, what);
  }
  DimAttr expectDim(const Operand &operand) { return expect<DimAttr>(operand, "a dimension"); }
  bool expectTruth(const Operand &operand);
  int64_t expectCount(const Operand &operand, int64_t least);
  double expectNumber(const Operand &operand);
  Variable &expectVariable(const Operand &operand);
  /// Dimensions and lists of them, none twice.
  Dims expectDims(llvm::ArrayRef<Operand> operands);
  /// Fails unless `dims`, which are those of `holder`, have `dim`.
  void expectHas(const Operand &holder, llvm::ArrayRef<DimAttr> dims, DimAttr dim, Range range);

  /// Reserves the name of a function or a global of the module.
  void claimSymbol(const std::string &name, Range range);
  /// The global `<prefix>/<parameter>`, made on first use.
  Global *companion(const Global &parameter, Role role, const std::string &prefix);
  std::vector<Global *> parameters();
  /// `name`, with a number after it if the function has a random variable of that name already.
  std::string nameVariable(llvm::StringRef name);

  /// `range`, or the user's call if that lies in the library.
  Range inUsersText(Range range) const;
  /// The user's line that is being elaborated, under the name of its stage.
  mlir::Location location() const;

  mlir::ModuleOp module;
  Diagnostics &diagnostics;
  DimensionTable dims;
  std::deque<Global> globals;
  /// The largest sizes that calls may have, by the names of per-example dimensions.
  std::map<std::string, int64_t> limits;
  /// The entries and tasks that are not emitted.
  std::vector<std::string> leftOut;
  Recipe recipe;
  Adaptation adaptation{*this};

  Range here;
  std::vector<Frame> frames;
  mlir::StringAttr stage;
  Site site;
  /// The innermost `mean_field` block that is running.
  Field *field = nullptr;
  llvm::StringMap<int> variableNames;

private:
  llvm::StringMap<Range> symbols;
  llvm::StringMap<Global *> companions;
  int64_t spent = 0;
};

} // namespace weft::frontend
