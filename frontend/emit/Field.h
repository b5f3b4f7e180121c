#pragma once

#include "frontend/emit/Emitter.h"

namespace weft::frontend {

/// A family of random variables, one at each site, and what is believed of them so far.
struct Variable {
  Field *field;
  /// Unlike that of any other variable.
  std::string name;
  Range range;
  /// The sites, then the values.
  Dims dims;
  /// Null if every value is.
  mlir::Value allowed;
  mlir::Value logits, belief;
  /// The `weft.variable` of the present belief, once a factor has needed it.
  VariableOp present;

  DimAttr values() const { return dims.back(); }
};

/// A factor as it was first stated, and the variable behind each of its terms, or null.
struct Factor {
  FactorOp op;
  llvm::SmallVector<Variable *> variables;
  Range range;
  /// Of belief propagation: what it last sent to each of its variables.
  std::vector<mlir::Value> messages;

  ptrdiff_t countUses() const { return std::ssize(variables) - llvm::count(variables, nullptr); }
};

/// The variables and factors of one `mean_field` block.
class Field {
public:
  explicit Field(size_t loopDepth) : loopDepth(loopDepth) {}

  /// Beliefs are not carried through a loop over a dimension, so none that is in the block changes
  /// them.
  void expectOwnLoop(Emitter &emitter) const;

  /// `allowed` may be left out.
  Variable *addVariable(Emitter &emitter, Name name, const Dims &sites, const Operand &values,
                        const Operand &allowed);
  /// `evaluateTerms` runs while variables can be read as tensors. `where` may be left out.
  void addFactor(Emitter &emitter, llvm::function_ref<std::vector<Operand>()> evaluateTerms,
                 const Operand &where);

  Tensor message(Emitter &emitter, Variable &variable);
  /// The sum of the factors that use it alone.
  mlir::Value unaryScores(Emitter &emitter, Variable &variable);
  Tensor expectedScore(Emitter &emitter);
  Tensor freeEnergy(Emitter &emitter);

  /// The tensor that stands for `variable` in a factor. Anywhere else this fails.
  mlir::Value use(Emitter &emitter, Variable &variable, Range range) const;

  std::deque<Variable> variables;
  std::vector<Factor> factors;

private:
  mlir::Value sumMessages(Emitter &emitter, Variable &variable, bool onlyUnary);
  void expectOnlyViews(Context &context, mlir::Value use, const Variable &variable) const;
  mlir::Value restate(Emitter &emitter, const Factor &factor);

  size_t loopDepth;
  bool isStatingFactor = false;
};

/// Also sets the belief, to their softmax. With `where`, only those sites change.
void setLogits(Emitter &emitter, Variable &variable, const Operand &logits, const Operand &where);
void setBelief(Emitter &emitter, Variable &variable, const Operand &belief);

} // namespace weft::frontend
