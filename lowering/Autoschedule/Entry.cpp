#include "lowering/Autoschedule/Entry.h"

namespace weft::halide {

namespace {

namespace ir = Halide::Internal;

/// Makes a failed check return 1. The functions that would describe it are in Halide's runtime.
class QuietChecks : public ir::IRMutator {
public:
  /// Whether the code needs more of a buffer than it has, for some sizes.
  bool mayOverreach = false;

private:
  using IRMutator::visit;

  ir::Stmt visit(const ir::AssertStmt *check) override {
    const auto *report = check->message.as<ir::Call>();
    if (!report || report->name != "halide_error_access_out_of_bounds")
      return ir::AssertStmt::make(check->condition, 1);
    mayOverreach = true;
    // Halide would refuse to read nothing, if that nothing lay outside the buffer.
    const Expr &first = report->args[2], &last = report->args[3];
    return ir::AssertStmt::make(check->condition || last < first, 1);
  }
};

void forEachStage(const Halide::Pipeline &pipeline,
                  llvm::function_ref<void(ir::StageSchedule &)> change) {
  std::vector<ir::Function> results;
  for (const Func &result : pipeline.outputs())
    results.push_back(result.function());
  for (auto &[name, function] : ir::build_environment(results)) {
    change(function.definition().schedule());
    for (int index = 0; index < std::ssize(function.updates()); ++index)
      change(function.update(index).schedule());
  }
}

void guardTails(ir::StageSchedule &stage) {
  for (ir::Split &split : stage.splits())
    split.tail = Halide::TailStrategy::GuardWithIf;
}

void keepTailsInLoops(ir::StageSchedule &stage) {
  for (ir::Dim &dim : stage.dims())
    dim.partition_policy = Halide::Partition::Never;
}

Expr bufferNamed(const std::string &name) {
  return ir::Variable::make(Halide::type_of<halide_buffer_t *>(), name + ".buffer");
}

Expr hostOf(const Algorithm::Operand &operand) {
  return ir::Call::make(Halide::Handle(), ir::Call::buffer_get_host,
                        {bufferNamed(operand.argument.name)}, ir::Call::Extern);
}

/// The runtime's buffers have an address, and no shape.
ir::Stmt withShape(const Halide::Argument &argument, const Expr &host,
                   const std::vector<Expr> &extents, const ir::Stmt &body) {
  ir::BufferBuilder buffer;
  buffer.host = host;
  buffer.type = argument.type;
  buffer.dimensions = argument.dimensions;
  buffer.extents = extents;
  Expr stride = 1;
  for (const Expr &extent : extents) {
    buffer.mins.emplace_back(0);
    buffer.strides.push_back(std::exchange(stride, stride * extent));
  }
  return ir::LetStmt::make(argument.name + ".shaped.buffer", buffer.build(), body);
}

Expr isEmpty(const Algorithm::Operand &operand) {
  Expr empty = ir::const_false();
  for (const Expr &extent : operand.extents)
    empty = empty || extent == 0;
  return empty;
}

/// An empty input is replaced by scratch memory, whose elements are read but never used.
ir::Stmt withInput(const Algorithm::Operand &input, const ir::Stmt &body) {
  std::vector<Expr> extents;
  extents.reserve(input.extents.size());
  for (const Expr &extent : input.extents)
    extents.push_back(Halide::max(extent, 1));
  std::string spare = input.argument.name + ".spare";
  Expr host =
      ir::Select::make(isEmpty(input), ir::Variable::make(Halide::Handle(), spare), hostOf(input));
  return ir::Allocate::make(spare, input.argument.type, Halide::MemoryType::Heap, extents,
                            isEmpty(input), withShape(input.argument, host, extents, body));
}

/// Calls each of `versions` until one takes the sizes.
ir::Stmt callFirstThatFits(const Algorithm &algorithm, llvm::ArrayRef<Halide::Module> versions) {
  std::vector<Expr> values;
  values.reserve(algorithm.sizes.size());
  for (const Halide::Argument &size : algorithm.sizes)
    values.push_back(ir::Variable::make(size.type, size.name));
  for (const auto &operand :
       llvm::concat<const Algorithm::Operand>(algorithm.inputs, algorithm.results))
    values.push_back(bufferNamed(operand.argument.name + ".shaped"));

  auto call = [](const std::string &name, const std::vector<Expr> &arguments) {
    return ir::Call::make(Halide::Int(32), name, arguments, ir::Call::Extern);
  };
  ir::Stmt body = ir::Evaluate::make(call("weft_refuse_sizes", {}));
  for (const Halide::Module &version : llvm::reverse(versions))
    body = ir::IfThenElse::make(call(version.name(), values) != 0, body);
  for (const Algorithm::Operand &input : algorithm.inputs)
    body = withInput(input, body);
  Expr hasWork = ir::const_false();
  for (const Algorithm::Operand &result : algorithm.results) {
    body = withShape(result.argument, hostOf(result), result.extents, body);
    hasWork = hasWork || !isEmpty(result);
  }
  return ir::IfThenElse::make(hasWork, body);
}

} // namespace

Halide::Module lowerWithEntry(Algorithm &algorithm, const std::string &name,
                              Halide::Target target) {
  target.set_feature(Halide::Target::NoAsserts, false);
  std::vector<Halide::Argument> arguments = algorithm.sizes;
  for (const Algorithm::Operand &input : algorithm.inputs)
    arguments.push_back(input.argument);

  QuietChecks checks;
  std::vector<Halide::Module> versions;
  auto addVersion = [&](const std::string &suffix) {
    Halide::Pipeline pipeline(algorithm.pipeline.outputs());
    pipeline.add_custom_lowering_pass(&checks, nullptr);
    versions.push_back(pipeline.compile_to_module(arguments, name + suffix, target,
                                                  Halide::LinkageType::Internal));
  };
  addVersion("_as_scheduled");
  if (checks.mayOverreach) {
    forEachStage(algorithm.pipeline, guardTails);
    try {
      addVersion("_guarded");
    } catch (const Halide::CompileError &) {
      // Halide 21 may peel off a tail that never runs, and then refuse its negative allocation.
      forEachStage(algorithm.pipeline, keepTailsInLoops);
      addVersion("_guarded");
    }
  }

  for (const Algorithm::Operand &result : algorithm.results)
    arguments.push_back(result.argument);
  Halide::Module module = Halide::link_modules(name, versions);
  module.append(ir::LoweredFunc(name, arguments,
                                ir::simplify(callFirstThatFits(algorithm, versions)),
                                Halide::LinkageType::ExternalPlusArgv));
  return module;
}

} // namespace weft::halide
