#include "lowering/Schedule/Templates/Run.h"

#include "lowering/Schedule/Legality.h"
#include "lowering/Schedule/Names.h"
#include "lowering/Schedule/Tiles.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace weft::templates {

namespace {

constexpr int64_t kLongestCut = 1 << 16;
/// So that templates which use each other many times over end soon.
constexpr int kMostStatements = 10000, kDeepestUse = 32;

/// With how many arguments each takes.
const llvm::StringMap<size_t> &functions() {
  static const llvm::StringMap<size_t> kFunctions = {
      {"min", 2},   {"max", 2},     {"divide_up", 2}, {"round_up", 2},   {"round_down", 2},
      {"size", 1},  {"fixed", 1},   {"first", 1},     {"last", 1},       {"without", 2},
      {"among", 2}, {"can_cut", 1}, {"can_share", 1}, {"whole_lines", 1}};
  return kFunctions;
}

bool isOperator(StringRef name) {
  return !llvm::isAlpha(name.front()) || llvm::is_contained({"and", "or", "not"}, name);
}

template <typename Names>
[[noreturn]] void unknown(const Node &node, StringRef what, const Names &names) {
  auto candidates = llvm::map_to_vector(names, [](StringRef name) { return name.str(); });
  llvm::sort(candidates);
  throw Fault(node.loc,
              "there is no " + what + " '" + node.text + "'" + nearestTo(node.text, candidates));
}

class NameChecker {
public:
  explicit NameChecker(const Templates &templates) : templates(templates) {
    names.insert_range(facts().keys());
    for (const Node &body : llvm::make_second_range(templates))
      addVariables(body);
  }

  void checkStatement(const Node &node) const {
    if (node.kind == Node::Kind::Use && !templates.contains(node.text))
      unknown(node, "template", llvm::make_first_range(templates));
    if (node.kind == Node::Kind::Call)
      checkDirective(node);
    if (node.kind == Node::Kind::Assign && !read.contains(node.text))
      throw Fault(node.loc, "'" + node.text + "' is set, but no template reads it" +
                                nearestTo(node.text, std::vector(read.begin(), read.end())));
    for (const Node &operand : node.operands) {
      if (node.kind == Node::Kind::Block ||
          (node.kind == Node::Kind::If && &operand != node.operands.data()))
        checkStatement(operand);
      else
        checkExpression(operand, node.kind == Node::Kind::Call);
    }
  }

private:
  void addVariables(const Node &node) {
    if (node.kind == Node::Kind::Assign && facts().contains(node.text))
      throw Fault(node.loc, "'" + node.text + "' is a fact of the kernel, and cannot be set");
    if (node.kind == Node::Kind::Assign)
      names.insert(node.text);
    if (node.kind == Node::Kind::Name || node.kind == Node::Kind::Pair)
      read.insert(node.text);
    for (const Node &operand : node.operands)
      addVariables(operand);
  }

  static void checkDirective(const Node &node) {
    const DirectiveKind *kind = findDirective(node.text);
    if (!kind)
      unknown(node, "directive",
              llvm::map_range(directiveKinds(), std::mem_fn(&DirectiveKind::name)));
    if (!kind->onKernels || kind == &directives::skip)
      throw Fault(node.loc,
                  "'" + node.text + "' acts before there are kernels; give it in a schedule");
  }

  void checkExpression(const Node &node, bool mayBePair) const {
    if (node.kind == Node::Kind::Pair && !mayBePair)
      throw Fault(node.loc, "only a directive takes 'role: number'");
    if ((node.kind == Node::Kind::Name || node.kind == Node::Kind::Pair) &&
        !names.contains(node.text))
      unknown(node, "fact or variable", names.keys());
    if (node.kind == Node::Kind::Call && !isOperator(node.text)) {
      if (!functions().contains(node.text))
        unknown(node, "function", functions().keys());
      if (size_t wanted = functions().at(node.text); node.operands.size() != wanted)
        throw Fault(node.loc,
                    "'" + node.text + "' takes " + (wanted == 1 ? "1 argument" : "2 arguments"));
    }
    for (const Node &operand : node.operands)
      checkExpression(operand, /*mayBePair=*/false);
  }

  const Templates &templates;
  llvm::StringSet<> names;
  std::set<std::string> read;
};

int64_t calculate(const Node &call, int64_t a, int64_t b) {
  StringRef name = call.text;
  if (llvm::is_contained({"<", "<=", ">", ">="}, name))
    return name.contains(a < b ? '<' : a > b ? '>' : '=');
  if (name == "min" || name == "max")
    return name == "min" ? std::min(a, b) : std::max(a, b);
  std::optional<int64_t> result;
  if (name == "+" || name == "-" || name == "*") {
    result = name == "+"   ? llvm::checkedAdd(a, b)
             : name == "-" ? llvm::checkedSub(a, b)
                           : llvm::checkedMul(a, b);
  } else if (b < 1) {
    throw Fault(call.loc, llvm::formatv("the divisor is {0}, and must be positive", b));
  } else if (name == "%") {
    result = llvm::mod(a, b);
  } else {
    int64_t quotient =
        name.ends_with("_up") ? llvm::divideCeilSigned(a, b) : llvm::divideFloorSigned(a, b);
    result = name.starts_with("round") ? llvm::checkedMul(quotient, b) : quotient;
  }
  if (!result)
    throw Fault(call.loc, "this does not fit in 64 bits");
  return *result;
}

class Runner {
public:
  Runner(const Templates &templates, Subject &subject, const Limits &limits)
      : templates(templates), subject(subject), kernel(subject.kernel), limits(limits) {}

  void execute(const Node &node, int uses) {
    if (++statements > kMostStatements || uses > kDeepestUse)
      throw Fault(node.loc, "these templates use each other without end, or nearly so");
    if (node.kind == Node::Kind::Assign) {
      variables[node.text] = evaluate(node.operands[0]);
    } else if (node.kind == Node::Kind::Use) {
      execute(templates.at(node.text), uses + 1);
    } else if (node.kind == Node::Kind::Call) {
      findDirective(node.text) == &directives::tile ? cut(node) : direct(node);
    } else if (node.kind == Node::Kind::Block) {
      for (const Node &statement : node.operands)
        execute(statement, uses);
    } else if (size_t branch = holds(node.operands[0]) ? 1 : 2; branch < node.operands.size()) {
      execute(node.operands[branch], uses);
    }
  }

private:
  Quantity lookUp(const Node &name) {
    if (Fact fact = facts().lookup(name.text))
      return fact(subject);
    if (!variables.contains(name.text))
      throw Fault(name.loc, "'" + name.text + "' has no value here");
    return variables.at(name.text);
  }

  Quantity evaluate(const Node &node) {
    if (node.kind == Node::Kind::Number)
      return node.number;
    return node.kind == Node::Kind::Call ? call(node) : lookUp(node);
  }

  bool holds(const Node &node) {
    Quantity value = evaluate(node);
    return value != Quantity(0) && value != Quantity(Dims());
  }

  int64_t numberOf(const Node &node) {
    Quantity value = evaluate(node);
    if (std::holds_alternative<Dims>(value))
      throw Fault(node.loc, "expected a number, but this is a role; size(...) counts its elements");
    return std::get<int64_t>(value);
  }

  Dims dimsNamedBy(const Node &node) {
    Quantity value = evaluate(node);
    if (std::holds_alternative<int64_t>(value))
      throw Fault(node.loc, "expected a role, such as 'rows', but this is a number");
    return std::get<Dims>(value);
  }

  bool canCut(DimAttr dim) const {
    return llvm::is_contained(loopDims(kernel), dim) && whyNotTile(kernel, dim).empty();
  }

  Quantity ofRole(const Node &node) {
    StringRef name = node.text;
    Dims dims = dimsNamedBy(node.operands.front());
    if (name == "size")
      return std::max<int64_t>(nominalElements(dims), 1);
    if (name == "first" || name == "last")
      return Dims(name == "first" ? ArrayRef(dims).take_front() : ArrayRef(dims).take_back());
    if (name == "without" || name == "among")
      return (name == "without" ? subtract : intersect)(dims, dimsNamedBy(node.operands.back()));
    return int64_t{!dims.empty() && llvm::all_of(dims, [&](DimAttr dim) {
      return name == "fixed" ? dim.isStatic()
                             : canCut(dim) && (name == "can_cut" || canTileInParallel(kernel, dim));
    })};
  }

  Quantity call(const Node &node) {
    StringRef name = node.text;
    const Node &first = node.operands.front(), &last = node.operands.back();
    if (name == "not")
      return int64_t{!holds(first)};
    if (name == "and" || name == "or")
      return int64_t{name == "and" ? holds(first) && holds(last) : holds(first) || holds(last)};
    if (name == "==" || name == "!=")
      return int64_t{(evaluate(first) == evaluate(last)) == (name == "==")};
    if (name == "whole_lines")
      return wholeLines(subject, numberOf(first));
    if (node.operands.size() == 1 || name == "without" || name == "among")
      return ofRole(node);
    int64_t left = numberOf(first);
    return calculate(node, left, numberOf(last));
  }

  /// One that does not concern its op passes over it.
  void apply(const Node &node, const Args &args, Operation *op) const {
    const DirectiveKind *kind = findDirective(node.text);
    Directive directive{node.text, args};
    if (std::string fault = whyMisspelt(directive); !fault.empty())
      throw Fault(node.loc, directive.str() + ": " + fault);
    if (Verdict verdict = kind->onKernels(args, op, limits); verdict.kind == Verdict::Refused)
      throw Fault(node.loc, directive.str() + ": " + verdict.reason);
  }

  void direct(const Node &node) {
    bool ofKernel = findDirective(node.text)->ofKernel;
    if (!ofKernel && !subject.op)
      return;
    Dims known = ofKernel ? loopDims(kernel) : Dims(dimsOf(subject.op->getResult(0)));
    Args args;
    for (const Node &argument : node.operands) {
      Quantity value = evaluate(argument);
      if (argument.kind != Node::Kind::Pair && std::holds_alternative<int64_t>(value)) {
        args.push_back({"", std::get<int64_t>(value)});
        continue;
      }
      Dims dims = dimsNamedBy(argument);
      if (dims.empty())
        return;
      for (DimAttr dim : dims)
        args.push_back(
            {spellAmong(known, dim), argument.kind == Node::Kind::Pair
                                         ? std::optional(numberOf(argument.operands.front()))
                                         : std::nullopt});
    }
    apply(node, args, ofKernel ? kernel : subject.op);
  }

  /// Changes the tiles of a role's dimensions, to hold about `elements` together.
  void cutRole(ArrayRef<DimAttr> dims, int64_t elements, SmallVectorImpl<Tiling> &tiles) const {
    for (auto [index, dim] : llvm::enumerate(dims)) {
      int64_t inner = std::max<int64_t>(nominalElements(dims.drop_front(index + 1)), 1);
      int64_t step = tileStep(kernel, dim, limits.pairs);
      int64_t size =
          llvm::alignTo(std::clamp<int64_t>(elements / inner, 1, kLongestCut - step), step);
      auto *own = std::ranges::find(tiles, dim, &Tiling::dim);
      if ((dim.isStatic() && dim.getSize() <= size) || !canCut(dim))
        llvm::erase_if(tiles, [&](Tiling tiling) { return tiling.dim == dim; });
      else if (own == tiles.end())
        tiles.push_back({dim, size});
      else
        own->size = size;
    }
  }

  void cut(const Node &node) {
    SmallVector<Tiling> tiles = Schedule::of(kernel).tiles;
    for (const Node &argument : node.operands) {
      if (argument.kind != Node::Kind::Pair)
        throw Fault(argument.loc, "'tile' is written like tile(columns: 256, rows: 96)");
      cutRole(dimsNamedBy(argument), numberOf(argument.operands.front()), tiles);
    }
    if (tiles == Schedule::of(kernel).tiles)
      return;
    Dims loops = loopDims(kernel);
    Args args;
    for (Tiling tiling : tiles)
      args.push_back({spellAmong(loops, tiling.dim), tiling.size});
    apply(node, args, kernel);
  }

  const Templates &templates;
  Subject &subject;
  KernelOp kernel;
  const Limits &limits;
  llvm::StringMap<Quantity> variables;
  int statements = 0;
};

} // namespace

void checkNames(const Templates &checked, const Templates &all) {
  NameChecker checker(all);
  for (const Node &body : llvm::make_second_range(checked))
    checker.checkStatement(body);
}

void run(const Templates &templates, StringRef name, Subject subject, const Limits &limits) {
  Runner(templates, subject, limits).execute(templates.at(name.str()), 0);
}

} // namespace weft::templates
