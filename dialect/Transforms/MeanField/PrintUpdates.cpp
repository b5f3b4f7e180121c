#include "dialect/Transforms/MeanField/PrintUpdates.h"

#include "dialect/IR/Rewriting.h"
#include "dialect/IR/SourceNames.h"
#include "dialect/Transforms/MeanField/DeriveMessages.h"
#include "dialect/Transforms/MeanField/Notation.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>
#include <set>

using namespace mlir;

namespace weft::meanfield {
namespace {

constexpr StringLiteral kLegend =
    "# A variable's name stands for its belief. scatter(x, d: e) adds each element of x at d = e.\n"
    "# A product that has a name from an earlier message is not computed again.\n";
/// Longer formulas get a name, which also keeps shared arithmetic from growing as a tree.
constexpr size_t kLongestInline = 72;

unsigned lineOf(Operation *op) {
  auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return place ? place.getLine() : 0;
}

/// The dimensions whose sizes multiply into a count of operations.
using Order = std::multiset<std::string>;

std::string spell(const Order &order) {
  std::vector<std::string> powers;
  for (auto name = order.begin(); name != order.end(); name = order.upper_bound(*name))
    powers.push_back(order.count(*name) == 1 ? *name
                                             : *name + " ** " + std::to_string(order.count(*name)));
  return llvm::join(powers, " * ");
}

class UpdatePrinter {
public:
  explicit UpdatePrinter(raw_ostream &stream) : stream(stream) {}

  void print(MessageOp message, Value derived) {
    StringRef variable = message.getVariable().getDefiningOp<VariableOp>().getName();
    std::vector<unsigned> lines;
    for (Value factor : message.getFactors())
      lines.push_back(lineOf(factor.getDefiningOp()));
    if (!printed.emplace(variable, lines).second)
      return;
    if (printed.size() == 1)
      stream << kLegend;
    stream << llvm::formatv(
        "\n# The message to {0} at line {1}, from the factor{2} at line{2} {3:$[, ]}\n", variable,
        lineOf(message), lines.size() > 1 ? "s" : "", llvm::make_range(lines.begin(), lines.end()));
    known.clear();
    orders.clear();
    define(("message(" + variable + ")").str(), describe(derived).phrase, dimsOf(derived));
    noteOrder(dimsOf(derived));
    stream << "# Each one costs O(" << llvm::join(llvm::map_range(orders, spell), " + ") << ")\n";
  }

  bool printedAny() const { return !printed.empty(); }

private:
  struct Formula {
    Phrase phrase;
    /// The beliefs that it reads, which its text alone does not tell apart.
    std::set<Operation *> beliefs;
  };

  /// Keeps the orders that no other outgrows.
  void noteOrder(ArrayRef<DimAttr> dims) {
    Order order;
    for (DimAttr dim : dims)
      order.insert(StringRef(sourceName(dim)).rtrim('\'').str());
    if (llvm::any_of(orders,
                     [&](const Order &other) { return std::ranges::includes(other, order); }))
      return;
    std::erase_if(orders, [&](const Order &other) { return std::ranges::includes(order, other); });
    orders.insert(order);
  }

  void define(const std::string &name, const Phrase &phrase, ArrayRef<DimAttr> dims) {
    stream << name << ": " << sourceName(dims) << " = " << phrase.text << "\n";
  }

  Formula formulaOf(Value value) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    Formula formula = describe(value);
    Operation *op = value.getDefiningOp();
    auto map = dyn_cast_or_null<MapOp>(op);
    if (isa_and_nonnull<ContractOp>(op) || formula.phrase.text.size() > kLongestInline ||
        (map && isSum(map) && map->getNumOperands() > 1 && !formula.beliefs.empty())) {
      auto [entry, isNew] = names.try_emplace({formula.phrase.text, formula.beliefs},
                                              "t" + std::to_string(names.size() + 1));
      if (isNew)
        define(entry->second, formula.phrase, dimsOf(value));
      formula.phrase = {entry->second};
    }
    return known[value] = formula;
  }

  Formula describe(Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      auto function = cast<func::FuncOp>(argument.getOwner()->getParentOp());
      auto name = function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), kNameAttr);
      return {{name ? name.str() : "input" + std::to_string(argument.getArgNumber())}, {}};
    }
    Operation *op = value.getDefiningOp();
    if (auto variable = dyn_cast<VariableOp>(op))
      return {{variable.getName().str()}, {op}};
    if (!hasNotation(op))
      return {{llvm::formatv("<the {0} at line {1}>", op->getName().stripDialect(), lineOf(op))},
              {op}};
    Formula formula;
    SmallVector<Phrase> operands;
    for (Value operand : op->getOperands()) {
      Formula part = formulaOf(operand);
      operands.push_back(part.phrase);
      formula.beliefs.merge(part.beliefs);
    }
    // What reads no belief is computed once for all updates.
    if (!formula.beliefs.empty())
      noteOrder(isa<ContractOp>(op) ? alignedDims(op->getOperands()) : Dims(dimsOf(value)));
    formula.phrase = phraseOf(op, operands);
    return formula;
  }

  raw_ostream &stream;
  std::set<std::pair<std::string, std::vector<unsigned>>> printed;
  std::map<std::pair<std::string, std::set<Operation *>>, std::string> names;
  DenseMap<Value, Formula> known;
  std::set<Order> orders;
};

} // namespace

LogicalResult printUpdates(ModuleOp module, raw_ostream &stream) {
  UpdatePrinter printer(stream);
  // Trimmed pieces would compute the same, under more names.
  if (failed(deriveMessages(module, /*copyCost=*/HUGE_VAL, [&](MessageOp message, Value derived) {
        printer.print(message, derived);
      })))
    return failure();
  if (!printer.printedAny())
    stream << "# This model sends no mean-field messages.\n";
  return success();
}

} // namespace weft::meanfield
