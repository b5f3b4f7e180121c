#pragma once

#include "dialect/IR/Builders.h"
#include "dialect/IR/Loops.h"
#include "frontend/emit/Context.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

namespace weft::frontend {

/// An operand of arithmetic: a tensor, or a number that will stand in the body of an elementwise
/// op.
struct Term {
  Element element = Element::Real;
  mlir::Value tensor;
  double number = 0;
  Bounds bounds;
  Range range;

  llvm::ArrayRef<DimAttr> dims() const {
    return tensor ? dimsOf(tensor) : llvm::ArrayRef<DimAttr>();
  }
};

/// Which of a model's functions is being emitted. Declarations have none, and compute no tensors.
enum class Purpose : uint8_t { Declare, Initialize, Entry, Train, Evaluate, Predict, Update };

/// Emits one straight-line function for one example.
class Emitter {
public:
  /// For declarations.
  explicit Emitter(Context &context);
  /// Adds a function to the module. Its ops have the stage `name.text` until a call sets another.
  Emitter(Context &context, Purpose purpose, const std::string &symbol, Name name);

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    prepare(1);
    return Op::create(builder, context.location(), std::forward<Args>(args)...);
  }

  /// Fails if this function cannot know the size of one of `dims`.
  TensorType tensorType(Element element, llvm::ArrayRef<DimAttr> dims);
  void expectSized(llvm::ArrayRef<DimAttr> dims, Range range);

  Term read(const Operand &operand);
  Term read(mlir::Value tensor) { return read({Tensor{tensor}, context.here}); }
  /// An elementwise op over the dimensions of `terms`, whose body gets each converted to its
  /// `elements` entry.
  mlir::Value map(llvm::ArrayRef<Term> terms, llvm::ArrayRef<Element> elements, ScalarBody body);
  /// `term` as a tensor of `element`, broadcast to `dims` and in their order.
  mlir::Value materialize(const Term &term, Element element, llvm::ArrayRef<DimAttr> dims);
  mlir::Value materialize(const Term &term, Element element) {
    return materialize(term, element, term.dims());
  }
  /// A constant if it can be.
  Value evaluate(const Linear &size);
  mlir::Value uniform(llvm::ArrayRef<DimAttr> dims);
  /// A scalar argument that the runtime supplies. It is named as its source unless `name` says.
  mlir::Value supplied(llvm::StringRef source, llvm::StringRef name = "",
                       Element element = Element::Int);

  /// The runtime looks it up among the names of the positions of `dim`.
  mlir::Value namedPosition(DimAttr dim, llvm::StringRef name);
  bool seesExamples() const;
  /// Makes `dim` the positions of its whole at which `chosen` holds.
  void addSubset(DimAttr dim, mlir::Value chosen);
  /// For each position of a subset's whole: 1 more than its place in the subset, or 0.
  mlir::Value placesIn(DimAttr dim);

  /// A loop's ops stand between these two. `abandonLoop` erases them instead.
  LoopOp beginLoop(DimAttr dim, mlir::ValueRange inits, bool reverse);
  EndLoopOp endLoop(mlir::ValueRange nexts, llvm::ArrayRef<Stacked> stacked);
  void abandonLoop();
  size_t loopDepth() const { return loops.size(); }
  llvm::ArrayRef<LoopOp> openLoops() const { return loops; }
  /// After an error, until only so many are open.
  void leaveLoops(size_t depth) { loops.truncate(depth); }
  void expectOutsideLoops(const llvm::Twine &what) const;
  /// Not if it belongs to another function, or to a step of a loop that has ended.
  bool canRead(mlir::Value value) const;
  bool canLoad(const Global &global) const;

  void store(const Global &global, const Operand &value);
  /// Notes that a memory is appended to, for the check that those of one dimension stay as long.
  void noteRemembered(const Global &memory, DimAttr along, int64_t reuse);

  Tensor addInput(Name name, Element element, llvm::ArrayRef<DimAttr> dims, DimAttr range);
  /// The name of the input that `operand` is, if it is one.
  mlir::StringAttr inputName(const Operand &operand);
  /// The dimension whose positions `term` is known to hold, unless its size is fixed.
  DimAttr rangeOf(const Term &term) const;
  void addOutput(Name name, mlir::Value value, DimAttr range = nullptr);
  /// These two make the function a decode step.
  void addLoopEnd(mlir::Value done, Range range);
  void addNextInput(Name input, mlir::Value value);
  void addMetric(Name name, const Metric &metric);
  /// `replacement` may itself read `value`.
  void replace(mlir::Value value, mlir::Value replacement);
  mlir::func::FuncOp finish();

  Context &context;
  const Purpose purpose = Purpose::Declare;
  mlir::OpBuilder builder;
  /// The kind of each output that is a `Metric`.
  mlir::NamedAttrList metrics;

private:
  struct Append {
    DimAttr along;
    int64_t reuse;
    Range range;
  };

  struct Output {
    mlir::Value value;
    DimAttr positionsOf;
    Range range;
    bool endsLoop = false;
    /// The input that it is in the next decode step, if any.
    llvm::StringRef feeds = {};
  };

  mlir::Value keyOfStep(mlir::Value key);
  mlir::Value copyCondition(mlir::Value chosen);
  SubsetOp subsetOf(DimAttr dim);
  mlir::Value membersOf(DimAttr dim);
  mlir::DictionaryAttr describe(llvm::StringRef name, const Output &output);
  void findTrained();
  void prepare(int64_t operations);
  mlir::Type scalarType(Element element);
  mlir::TypedAttr constant(const Term &term, Element element);
  mlir::Value addArgument(llvm::StringRef name, TensorType type);
  mlir::Value load(const Global &global, Range range);
  Tensor positions(DimAttr dim);
  void checkMemories();
  void dropDeadOps();
  Dims sizesInUse();
  void dropUnusedInputs();

  mlir::func::FuncOp function;
  /// The per-example dimensions that the inputs have.
  Dims sized;
  llvm::StringMap<mlir::Value> sources;
  llvm::DenseMap<DimAttr, SubsetOp> subsets;
  mlir::IRMapping conditions;
  /// Those that are open, outermost first.
  llvm::SmallVector<LoopOp> loops;
  /// The loop, of those that have ended, that each op ran in.
  llvm::DenseMap<mlir::Operation *, Range> endedIn;
  llvm::DenseMap<DimAttr, mlir::Value> knownPositions;
  llvm::MapVector<const Global *, mlir::Value> contents;
  llvm::DenseMap<const Global *, Range> writes;
  llvm::MapVector<const Global *, Append> appends;
  std::vector<mlir::NamedAttrList> argumentAttrs;
  llvm::MapVector<llvm::StringRef, Output> outputs;
};

} // namespace weft::frontend
