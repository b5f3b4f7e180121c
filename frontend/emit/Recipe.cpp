// What a task says of its parameters, and its options.

#include "frontend/emit/Builtin.h"
#include "frontend/emit/Elementwise.h"

#include "llvm/ADT/StringExtras.h"

namespace weft::frontend {
namespace {

/// Adds the parameters of a parameter, an instance or a list of those.
void collectParameters(Context &context, const Value &value,
                       llvm::SetVector<const Global *> &found) {
  context.spend(1);
  if (const auto *global = std::get_if<Global *>(&value);
      global && (*global)->role == Role::Parameter)
    found.insert(*global);
  if (const auto *list = std::get_if<ListPtr>(&value))
    for (const Value &item : (*list)->items)
      collectParameters(context, item, found);
  if (const auto *instance = std::get_if<Instance>(&value))
    for (const Binding &member : llvm::make_second_range(instance->members->bindings))
      collectParameters(context, member.value, found);
}

/// Empty but in a task's gradient pass, so that what is said of them is noted once.
llvm::SetVector<const Global *> namedParameters(const Call &call,
                                                llvm::ArrayRef<Operand> operands) {
  Purpose purpose = call.emitter.purpose;
  if (purpose != Purpose::Train && purpose != Purpose::Evaluate && purpose != Purpose::Predict)
    call.fail(Fault::Misplaced,
              "'" + call.name + "' is known only in a task, outside its optimiser");
  llvm::SetVector<const Global *> found;
  for (const Operand &operand : operands) {
    if (!operand.as<Global *>() && !operand.as<Instance>() && !operand.as<ListPtr>())
      call.context.mismatch(operand, "a parameter, an instance of a block, or a list of those");
    if (purpose == Purpose::Train)
      collectParameters(call.context, operand.value, found);
  }
  return found;
}

Value freeze(const Call &call) {
  call.context.recipe.frozen.insert_range(namedParameters(call, call.rest));
  return Nothing();
}

Value scaleRate(const Call &call) {
  double factor = call.context.expectNumber(call[1]);
  if (factor <= 0)
    call.context.mismatch(call[1], "a positive factor; freeze(...) stops a parameter");
  for (const Global *parameter : namedParameters(call, call[0]))
    call.context.recipe.rateScales.try_emplace(parameter, 1).first->second *= factor;
  return Nothing();
}

Value adapt(const Call &call) {
  enum Slot : uint8_t { First, Rank, Alpha, Also };
  Context &context = call.context;
  namedParameters(call, {});
  auto addPatterns = [&](const Operand &given, std::vector<std::string> &patterns) {
    const auto *list = given.as<ListPtr>();
    for (const Value &item : list ? llvm::ArrayRef((*list)->items) : llvm::ArrayRef(given.value))
      patterns.push_back(
          context.expect<std::string>({item, given.range}, "a parameter's name in quotes"));
  };
  AdapterOptions wanted;
  addPatterns(call[First], wanted.patterns);
  for (const Operand &more : call.rest)
    addPatterns(more, wanted.patterns);
  if (call[Also].isGiven())
    addPatterns(call[Also], wanted.also);
  if (call[Rank].isGiven())
    wanted.rank = context.expectCount(call[Rank], 1);
  if (call[Alpha].isGiven())
    wanted.alpha = context.expectNumber(call[Alpha]);
  if (wanted.alpha.value_or(1) <= 0)
    context.mismatch(call[Alpha], "a positive number");
  context.adaptation.ask(wanted, context.here);
  return Nothing();
}

Value turn(const Call &call) {
  if (call.emitter.purpose != Purpose::Predict)
    return int64_t{0};
  return Tensor{call.emitter.supplied("step"), Bounds::between(0, INT32_MAX - 1)};
}

const std::string &expectFlagName(const Call &call) {
  const auto &name = call.context.expect<std::string>(call[0], "a flag's name in quotes");
  auto isPlain = [](char c) { return llvm::isLower(c) || llvm::isDigit(c) || c == '-'; };
  if (name.size() < 2 || !llvm::isLower(name[0]) || !llvm::all_of(name, isPlain))
    call.context.mismatch(call[0],
                          R"(a name of small letters, digits and hyphens, such as "top-k")");
  return name;
}

Tensor addOption(const Call &call, const std::string &name, const mlir::NamedAttrList &description,
                 Element element) {
  mlir::DictionaryAttr described = description.getDictionary(call.context.module.getContext());
  if (mlir::Attribute earlier = call.context.recipe.options.set(name, described);
      earlier && earlier != described)
    call.fail(Fault::Redefinition, "this task has another option named '" + name + "'");
  return Tensor{call.emitter.supplied("option", "--" + name, element)};
}

Value option(const Call &call) {
  enum : uint8_t { Flag, Default, Help, Least, Most };
  Context &context = call.context;
  mlir::Builder builder(context.module);
  const std::string &name = expectFlagName(call);
  mlir::NamedAttrList description;
  description.set(
      "help", builder.getStringAttr(context.expect<std::string>(call[Help], "a text in quotes")));

  Operand usual = call[Default];
  if (const auto *choices = usual.as<ListPtr>(); choices && !(*choices)->items.empty()) {
    llvm::SmallVector<llvm::StringRef> words;
    for (const Value &choice : (*choices)->items)
      words.push_back(builder.getStringAttr(
          context.expect<std::string>({choice, usual.range}, "a list of strings")));
    description.set("choices", builder.getStrArrayAttr(words));
    usual.value = int64_t{0};
  }
  Element element = usual.as<bool>()      ? Element::Bool
                    : usual.as<int64_t>() ? Element::Int
                                          : Element::Real;
  double number = element == Element::Bool ? *usual.as<bool>() : context.expectNumber(usual);
  description.set("element", builder.getStringAttr(spell(element)));
  description.set("default", builder.getF64FloatAttr(number));
  for (auto [slot, key] : {std::pair(Least, "least"), std::pair(Most, "most")})
    if (call[slot].isGiven())
      description.set(key, builder.getF64FloatAttr(context.expectNumber(call[slot])));

  Purpose purpose = call.emitter.purpose;
  if (purpose == Purpose::Declare || purpose == Purpose::Initialize || purpose == Purpose::Entry)
    return usual.value;
  return addOption(call, name, description, element);
}

/// The constant that `rate` is a multiple of, as in `0.01 * 0.5 ** plateaus`, or else 0.
double factorOf(mlir::Value rate) {
  auto map = rate.getDefiningOp<MapOp>();
  mlir::Operation *last =
      map ? map.getBody()->getTerminator()->getOperand(0).getDefiningOp() : nullptr;
  if (!llvm::isa_and_present<mlir::arith::MulFOp, mlir::arith::DivFOp>(last))
    return 0;
  for (mlir::Value side :
       last->getOperands().take_front(llvm::isa<mlir::arith::MulFOp>(last) ? 2 : 1)) {
    if (auto constant = side.getDefiningOp<mlir::arith::ConstantFloatOp>())
      return constant.value().convertToFloat();
    if (auto input = llvm::dyn_cast<mlir::BlockArgument>(side))
      if (double factor = factorOf(map.getInputs()[input.getArgNumber()]); factor != 0)
        return factor;
  }
  return 0;
}

Value adjustableRate(const Call &call) {
  constexpr const char *kName = "optimizer.rate";
  Emitter &emitter = call.emitter;
  if (emitter.purpose != Purpose::Update)
    call.fail(Fault::Misplaced, "'adjustable_rate' is known only in an optimiser");
  Term rate = emitter.read(call[0]);
  double usual = rate.tensor ? factorOf(rate.tensor) : rate.number;
  if (usual <= 0 || call.context.recipe.options.get(kName))
    return call[0].value;
  mlir::NamedAttrList description;
  description.set("help", emitter.builder.getStringAttr("The optimiser's learning rate"));
  description.set("element", emitter.builder.getStringAttr(spell(Element::Real)));
  description.set("default", emitter.builder.getF64FloatAttr(usual));
  description.set("least", emitter.builder.getF64FloatAttr(0));
  Range range = call[0].range;
  Operand given{addOption(call, kName, description, Element::Real), range};
  if (!rate.tensor)
    return given.value;
  return apply(emitter, "*", {call[0], {apply(emitter, "/", {given, {usual, range}}), range}});
}

} // namespace

std::vector<Builtin> recipeBuiltins() {
  return {
      {"freeze", {"..."}, freeze},
      {"scale_rate", {"parameters", "factor"}, scaleRate},
      {"turn", {}, turn},
      {"option", {"name", "default", "help", "least?", "most?"}, option},
      {"adapt", {"name", "...", "rank?", "alpha?", "also?"}, adapt},
      {"adjustable_rate", {"rate"}, adjustableRate},
  };
}

} // namespace weft::frontend
