#include "tools/weft/quantize/Uses.h"

#include "dialect/Fusion/Shapes.h"
#include "lowering/Build/Build.h"
#include "lowering/Build/Pipeline.h"

#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;

namespace weft::tools {
namespace {

/// Collects, for each parameter, a use for each choice of rows that some reader would suit.
class UseFinder {
public:
  void addFunction(func::FuncOp function, const SymbolTable &symbols) {
    fromInputs.insert_range(function.getArguments());
    for (Operation &op : function.front())
      if (llvm::any_of(op.getOperands(), [&](Value each) { return fromInputs.contains(each); }))
        fromInputs.insert_range(op.getResults());
    for (LoadOp load : function.getOps<LoadOp>())
      if (symbols.lookup<GlobalOp>(load.getGlobal()).getRole() == Role::Parameter)
        addReaders(load.getGlobal().str(), load);
  }

  WeightUses choose() {
    auto merit = [](const WeightUse &use) {
      return std::pair(use.matmuls.size(), use.isContracted);
    };
    WeightUses uses;
    for (auto &[name, choices] : found)
      uses[name] = std::ranges::max(llvm::to_vector(llvm::make_second_range(choices)), {}, merit);
    return uses;
  }

private:
  /// Null if these dimensions of `weights` cannot make a row.
  WeightUse *useAlong(const std::string &name, Value weights, ArrayRef<DimAttr> row) {
    if (row.empty() || row.size() == dimsOf(weights).size() ||
        !llvm::all_of(row, std::mem_fn(&DimAttr::isStatic)))
      return nullptr;
    std::vector<int> along;
    for (auto [axis, dim] : llvm::enumerate(dimsOf(weights)))
      if (llvm::is_contained(row, dim))
        along.push_back(static_cast<int>(axis));
    WeightUse &use = found[name][along];
    use.along = along;
    return &use;
  }

  void addContraction(const std::string &name, OpOperand &operand) {
    Dims row = intersect(dimsOf(operand.get()), reducedDims(operand.getOwner()));
    WeightUse *use = useAlong(name, operand.get(), row);
    if (!use)
      return;
    use->isContracted = true;
    if (std::optional<Product> product = Product::match(operand.getOwner());
        product && product->wide == &operand && fromInputs.contains(product->tall->get()))
      use->matmuls.push_back({product->tall->get(), row});
  }

  void addReaders(const std::string &name, Value weights) {
    for (OpOperand &operand : weights.getUses()) {
      Operation *user = operand.getOwner();
      if (isa<RenameOp>(user))
        addReaders(name, user->getResult(0));
      else if (isa<ContractOp>(user))
        addContraction(name, operand);
      else if (auto gather = dyn_cast<GatherOp>(user))
        if (WeightUse *use =
                useAlong(name, weights, subtract(dimsOf(weights), toDims(gather.getDims()))))
          use->isGathered = true;
    }
  }

  DenseSet<Value> fromInputs;
  std::map<std::string, std::map<std::vector<int>, WeightUse>> found;
};

void chooseLeaders(WeightUses &uses, MLIRContext *context) {
  llvm::EquivalenceClasses<StringRef> groups;
  DenseMap<std::pair<Value, Attribute>, StringRef> firstToMeet;
  for (const auto &[name, use] : uses) {
    groups.insert(name);
    for (const IntegerMatmul &matmul : use.matmuls)
      groups.unionSets(
          firstToMeet.try_emplace({matmul.activations, toArray(context, matmul.row)}, name)
              .first->second,
          name);
  }
  for (auto &[name, use] : uses)
    use.leader = groups.getLeaderValue(name);
}

} // namespace

void prepareForNarrowing(ModuleOp module) {
  Pipeline pipeline(module.getContext());
  if (failed(pipeline.run(module, *std::prev(llvm::find(pipeline.getPasses(), "weft-narrow")))))
    throw CompilerFault("a pass failed");
}

WeightUses findWeightUses(ModuleOp module) {
  SymbolTable symbols(module);
  UseFinder finder;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    finder.addFunction(function, symbols);
  WeightUses uses = finder.choose();
  chooseLeaders(uses, module.getContext());
  return uses;
}

} // namespace weft::tools
