#pragma once

#include "frontend/check/Evaluator.h"
#include "frontend/emit/Shapes.h"

namespace weft::frontend {

/// A `for` over a dimension, which runs when the program does. A name that has a value before the
/// loop and is assigned in it is carried from step to step.
class DimensionLoop {
public:
  DimensionLoop(Evaluator &evaluator, const Stmt &stmt, Scope &scope)
      : evaluator(evaluator), context(evaluator.context), emitter(*evaluator.emitter), stmt(stmt),
        scope(scope) {}

  void run(DimAttr over, bool reverse);

  /// Whether `name[subscripts] = ...` in `own` gives the row of this loop's step.
  bool isAtStep(const Scope &own, llvm::ArrayRef<Subscript> subscripts) const;
  /// `whole` is the name's value with that row replaced, or null if the rows alone make it.
  void collect(Name name, DimAttr along, const Term &row, mlir::Value whole);

private:
  /// One tensor of a carried name, with what the body is assumed to leave in it.
  struct Carry {
    Term first;
    Element element = Element::Real;
    Dims dims;
    Bounds bounds;
    bool isWidened = false;
  };
  struct Carried {
    Name name;
    Value before;
    std::vector<Carry> carries;
  };
  struct Collected {
    Name name;
    DimAttr along;
    Term row;
    mlir::Value whole;
  };

  bool findTensors(const Value &value, std::vector<Value> &tensors) const;
  void findCarried();
  void runBody(DimAttr over, bool reverse);
  bool holdsAssumptions();
  bool holdsAssumptions(Carried &item, mlir::ValueRange values);
  bool isOnlyCollected(const Carried &item, mlir::ValueRange values) const;
  void close();

  Evaluator &evaluator;
  Context &context;
  Emitter &emitter;
  const Stmt &stmt;
  Scope &scope;
  LoopOp loop;
  mlir::Value position;
  std::vector<Carried> carried;
  llvm::MapVector<llvm::StringRef, Collected> collected;
};

} // namespace weft::frontend
