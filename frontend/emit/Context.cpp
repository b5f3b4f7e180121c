#include "frontend/emit/Context.h"

#include "dialect/IR/Random.h"

#include "llvm/Support/xxhash.h"

namespace weft::frontend {

static constexpr int64_t kMaxOperations = 1'000'000;

Site Site::enter(llvm::StringRef name) {
  uint32_t named = random::mix(hash ^ static_cast<uint32_t>(llvm::xxh3_64bits(name)));
  Site inner;
  inner.hash = random::mix(named + visits[name]++);
  return inner;
}

Range Context::inUsersText(Range range) const {
  for (const Frame &frame : llvm::reverse(frames))
    if (range.file->inLibrary)
      range = frame.call;
  return range;
}

void Context::fail(Fault fault, Range range, const llvm::Twine &message, Notes notes) {
  if (range.file->inLibrary) {
    notes.insert(notes.begin(), {range, "in the library, here"});
    range = inUsersText(range);
  }
  // Whatever was passed in may be the cause, so show the call of the function with the error.
  auto inside = llvm::find_if(llvm::reverse(frames), [](const Frame &frame) {
    return !frame.callee.declaration->range.file->inLibrary;
  });
  if (inside != frames.rend() && fault != Fault::Recursion) {
    const Stmt &callee = *inside->callee.declaration;
    bool calledFromThisText = inside->call.file == range.file &&
                              inside->call.begin <= range.begin && range.end <= inside->call.end;
    if (!calledFromThisText && callee.range.begin != inside->call.begin)
      notes.push_back({inside->call, "in this call"});
  }
  diagnostics.report(fault, range, message, notes);
  throw Abandon();
}

void Context::mismatch(const Operand &found, const llvm::Twine &expected) {
  fail(Fault::TypeMismatch, found.range,
       "expected " + expected + ", but this is " + describe(found.value));
}

void Context::exceed(const llvm::Twine &message) {
  diagnostics.report(Fault::Limit, inUsersText(here), message);
  throw Halt();
}

void Context::spend(int64_t operations) {
  spent += operations;
  if (spent > kMaxOperations)
    exceed("with its calls inlined and its loops unrolled, the model passes the limit of one "
           "million operations");
}

bool Context::expectTruth(const Operand &operand) {
  if (operand.as<Tensor>())
    fail(Fault::TypeMismatch, operand.range,
         "a condition must be known at build time, but this is " + describe(operand.value) +
             "; select(condition, a, b) chooses at run time");
  return expect<bool>(operand, "true or false");
}

int64_t Context::expectCount(const Operand &operand, int64_t least) {
  const auto *count = operand.as<int64_t>();
  if (!count || *count < least || !llvm::isInt<32>(*count))
    mismatch(operand, llvm::formatv("a constant integer from {0} to {1}", least, INT32_MAX));
  return *count;
}

double Context::expectNumber(const Operand &operand) {
  if (const auto *integer = operand.as<int64_t>())
    return static_cast<double>(*integer);
  return expect<double>(operand, "a constant number");
}

Dims Context::expectDims(llvm::ArrayRef<Operand> operands) {
  Dims result;
  for (const Operand &operand : operands) {
    const auto *list = operand.as<ListPtr>();
    for (const Value &item :
         list ? llvm::ArrayRef((*list)->items) : llvm::ArrayRef(operand.value)) {
      DimAttr dim = expectDim({item, operand.range});
      if (llvm::is_contained(result, dim))
        fail(Fault::RepeatedDimension, operand.range,
             llvm::formatv("{0} is named twice; a second axis of its size is {0}'", spell(dim)));
      result.push_back(dim);
    }
  }
  return result;
}

void Context::expectHas(const Operand &holder, llvm::ArrayRef<DimAttr> dims, DimAttr dim,
                        Range range) {
  if (llvm::is_contained(dims, dim))
    return;
  Notes notes;
  if (const auto *global = holder.as<Global *>())
    notes.push_back({(*global)->range, "it is declared here"});
  fail(Fault::MissingDimension, range,
       llvm::formatv("{0} is not among the dimensions of '{1}', which are {2}", spell(dim),
                     holder.range.text().split('\n').first, spell(dims)),
       notes);
}

Variable &Context::expectVariable(const Operand &operand) {
  if (const auto *variable = operand.as<Variable *>())
    return **variable;
  fail(Fault::MeanField, operand.range,
       "only a random variable, which a mean_field block declares with 'variable', has a message "
       "and can be updated; this is " +
           describe(operand.value));
}

std::string Context::nameVariable(llvm::StringRef name) {
  int earlier = variableNames[name]++;
  return earlier == 0 ? name.str() : llvm::formatv("{0}.{1}", name, earlier + 1).str();
}

void Context::claimSymbol(const std::string &name, Range range) {
  if (auto [first, isNew] = symbols.try_emplace(name, range); !isNew)
    fail(Fault::Redefinition, range,
         "the compiled program would have two things named '" + name + "'",
         {{first->second, "the other comes from here"}});
}

Global *Context::companion(const Global &parameter, Role role, const std::string &prefix) {
  std::string name = prefix + "/" + parameter.name;
  Global *&global = companions[name];
  if (!global) {
    global = &globals.emplace_back(Global{role, parameter.dims, parameter.range, name});
    global->of = &parameter;
  }
  return global;
}

std::vector<Global *> Context::parameters() {
  std::vector<Global *> result;
  for (Global &global : globals)
    if (global.role == Role::Parameter && !global.name.empty())
      result.push_back(&global);
  return result;
}

mlir::Location Context::location() const {
  return mlir::NameLoc::get(stage, locate(stage.getContext(), inUsersText(here)));
}

} // namespace weft::frontend
