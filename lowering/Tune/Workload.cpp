#include "lowering/Tune/Workload.h"

#include "dialect/IR/WeftOps.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace weft::tune {

namespace {

/// Two, so that the check has a boundary between examples.
constexpr int kCheckedExamples = 2;

/// `--flag=value` as two words.
std::vector<std::string> splitValues(ArrayRef<std::string> arguments) {
  std::vector<std::string> words;
  for (StringRef word : arguments) {
    bool hasValue = word.starts_with("--") && word.contains('=');
    words.push_back(hasValue ? word.split('=').first.str() : word.str());
    if (hasValue)
      words.push_back(word.split('=').second.str());
  }
  return words;
}

std::vector<std::string> functionsOfStep(ModuleOp module, const std::string &name) {
  if (module.lookupSymbol<func::FuncOp>(name))
    return {name};
  if (module.lookupSymbol(name + ".update"))
    return {name + ".gradient", name + ".update"};
  if (module.lookupSymbol(name + ".predict"))
    return {name + ".predict"};
  throw BadWorkload("there is no entry or task '" + name + "' to tune");
}

/// The per-example dimensions whose sizes a caller chooses, and whether each is a memory's.
std::map<std::string, bool> freeDims(ModuleOp module, func::FuncOp function) {
  std::map<std::string, bool> found;
  for (DimOp op : module.getOps<DimOp>()) {
    DimAttr dim = op.getDim();
    auto isGiven = [&](BlockArgument input) {
      return typeOf(input).has(dim) && !function.getArgAttr(input.getArgNumber(), kSourceAttr);
    };
    bool isMemory = llvm::any_of(module.getOps<GlobalOp>(), [&](GlobalOp global) {
      return global.getRole() == Role::Memory && global.getType().has(dim);
    });
    if (dim.isPerExample() && !op.getFormula() &&
        (isMemory || llvm::any_of(function.getArguments(), isGiven)))
      found[dim.getName().str()] = isMemory;
  }
  return found;
}

/// Of a task, as the frontend describes it.
DictionaryAttr describedTask(ModuleOp module, StringRef name) {
  auto interface = module->getAttrOfType<DictionaryAttr>(kInterfaceAttr);
  auto tasks = interface ? interface.getAs<ArrayAttr>("tasks") : nullptr;
  for (Attribute task : tasks ? tasks.getValue() : ArrayRef<Attribute>())
    if (cast<DictionaryAttr>(task).getAs<StringAttr>("name") == name)
      return cast<DictionaryAttr>(task);
  return DictionaryAttr::get(module.getContext());
}

} // namespace

Workload::Workload(ModuleOp module, std::vector<std::string> given, int checkSize)
    : arguments(std::move(given)), functions(functionsOfStep(module, arguments.front())) {
  DictionaryAttr task = describedTask(module, arguments.front());
  auto batch = task.getAs<IntegerAttr>("batch");
  sizes["batch"] = batch ? static_cast<int32_t>(batch.getInt()) : 1;
  std::map<std::string, bool> free =
      freeDims(module, module.lookupSymbol<func::FuncOp>(functions.front()));

  // What is malformed stays in the arguments, for the program to refuse.
  std::vector<std::string> words = splitValues(arguments);
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string &word = words[at];
    if (llvm::is_contained({"--warmup", "--repeat", "--profile", "--json", "--fingerprint"}, word))
      throw BadWorkload("tune gives " + word + " to bench itself; leave it out");
    StringRef value = at + 1 < words.size() ? StringRef(words[at + 1]) : "";
    auto [dim, number] = value.split('=');
    readsData |= word == "--data";
    if (word == "--threads")
      llvm::to_integer(value, threads);
    bool isBatch = word == "--batch" && llvm::to_integer(value, sizes["batch"]);
    bool isSize = word == "--size" && llvm::to_integer(number, sizes[dim.str()]);
    if (isBatch || (isSize && free.contains(dim.str())))
      ++at;
    else
      small.push_back(word);
  }

  small.insert(small.end(), {"--batch", std::to_string(kCheckedExamples)});
  bool trains = functions.size() > 1;
  for (const auto &[dim, isMemory] : free) {
    if (isMemory && !trains && !sizes.contains(dim)) {
      sizes[dim] = 0;
      continue;
    }
    int size = sizes.contains(dim) ? std::min(sizes[dim], checkSize) : checkSize;
    small.insert(small.end(), {"--size", dim + "=" + std::to_string(size)});
  }
}

} // namespace weft::tune
