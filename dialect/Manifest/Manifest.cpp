#include "dialect/Manifest/Manifest.h"

#include "dialect/IR/SizeFormula.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
namespace json = llvm::json;

namespace weft {

static constexpr int kManifestVersion = 1;

template <typename Range, typename Describe>
static json::Array describeEach(Range &&range, Describe describe) {
  json::Array array;
  // An array that grows copies its elements, with all that they hold.
  array.reserve(llvm::range_size(range));
  for (auto &&element : range)
    array.emplace_back(describe(element));
  return array;
}

/// The name that a string, a symbol or a dimension gives.
static std::string nameIn(Attribute attribute) {
  if (auto dim = dyn_cast<DimAttr>(attribute))
    return dim.getBaseName().str();
  if (auto symbol = dyn_cast<FlatSymbolRefAttr>(attribute))
    return symbol.getValue().str();
  return cast<StringAttr>(attribute).str();
}

static void addName(json::Object &object, StringLiteral key, Attribute attribute) {
  if (attribute)
    object[key] = nameIn(attribute);
}

static json::Value describeAttribute(Attribute attribute);

static json::Object describeDictionary(DictionaryAttr dictionary) {
  json::Object object;
  for (NamedAttribute entry : dictionary)
    object[entry.getName().str()] = describeAttribute(entry.getValue());
  return object;
}

static json::Value describeAttribute(Attribute attribute) {
  return TypeSwitch<Attribute, json::Value>(attribute)
      .Case([](DictionaryAttr dictionary) { return describeDictionary(dictionary); })
      .Case([](ArrayAttr array) { return describeEach(array, describeAttribute); })
      .Case([](BoolAttr flag) { return flag.getValue(); })
      .Case([](IntegerAttr number) { return number.getValue().getSExtValue(); })
      .Case([](FloatAttr number) { return number.getValueAsDouble(); })
      .Case([](DimAttr dim) { return json::Object{{"dim", nameIn(dim)}}; })
      .Default(nameIn);
}

static json::Object describeLinearSize(const LinearSize &size, ArrayRef<DimAttr> sources) {
  json::Object factors;
  for (auto [source, factor] : llvm::zip_equal(sources, size.factors)) {
    std::string name = nameIn(source);
    // A dimension and its copy share one name here.
    int64_t total = factor + factors.getInteger(name).value_or(0);
    if (factor != 0)
      factors[name] = total;
  }
  json::Object object{{"constant", size.constant}, {"factors", std::move(factors)}};
  if (size.divisor != 1)
    object["divisor"] = size.divisor;
  return object;
}

static json::Object describeDim(DimOp op) {
  DimAttr dim = op.getDim();
  json::Object object{{"name", nameIn(dim)}};
  if (dim.isStatic()) {
    object["kind"] = "fixed";
    object["size"] = dim.getSize();
    return object;
  }
  object["kind"] = dim.isExamples() ? "examples" : (dim.isLearned() ? "learned" : "per_example");
  if (op.getFormula())
    object["formula"] = describeEach(linearSizes(op), [&](const LinearSize &size) {
      return describeLinearSize(size, sourcesOf(op));
    });
  addName(object, "follows", op.getFollowsAttr());
  return object;
}

static json::Object describeGlobal(GlobalOp global) {
  json::Object object{{"name", global.getSymName().str()},
                      {"role", stringifyRole(global.getRole())},
                      {"type", describeType(global.getType())}};
  addName(object, "of", global.getOfAttr());
  return object;
}

static json::Array describePorts(TypeRange types, ArrayAttr attributes) {
  json::Array ports;
  for (auto [index, type] : llvm::enumerate(types)) {
    json::Object port{{"name", std::to_string(index)},
                      {"type", describeType(cast<TensorType>(type))}};
    if (attributes) {
      auto own = cast<DictionaryAttr>(attributes[index]);
      addName(port, "name", own.get(kNameAttr));
      addName(port, "range", own.get(kRangeAttr));
      addName(port, "source", own.get(kSourceAttr));
    }
    ports.emplace_back(std::move(port));
  }
  return ports;
}

static json::Object describeStore(StoreOp store) {
  return json::Object{{"global", store.getGlobal().str()},
                      {"type", describeType(typeOf(store.getValue()))}};
}

static json::Object describeFunction(func::FuncOp function) {
  json::Object object{
      {"name", function.getName().str()},
      {"inputs", describePorts(function.getArgumentTypes(), function.getArgAttrsAttr())},
      {"outputs", describePorts(function.getResultTypes(), function.getResAttrsAttr())},
      {"loads", describeEach(loadedGlobals(function), [](StringRef name) { return name.str(); })},
      {"stores", describeEach(storesOf(function), describeStore)}};
  addName(object, "prepare", function->getAttr(kPrepareAttr));
  if (auto subsets = function.getOps<SubsetOp>(); !subsets.empty())
    object["subsets"] = describeEach(subsets, [](SubsetOp op) { return nameIn(op.getDim()); });
  if (isDecodeStep(function))
    object["loops"] = true;
  if (readsAcrossBatch(function))
    object["across_batch"] = true;
  return object;
}

json::Object describeProgram(ModuleOp module) {
  json::Object program;
  if (auto interface = module->getAttrOfType<DictionaryAttr>(kInterfaceAttr))
    program = describeDictionary(interface);
  program["version"] = kManifestVersion;
  program["dims"] = describeEach(module.getOps<DimOp>(), describeDim);
  program["globals"] = describeEach(module.getOps<GlobalOp>(), describeGlobal);
  program["functions"] = describeEach(module.getOps<func::FuncOp>(), describeFunction);
  return program;
}

json::Object describeType(TensorType type) {
  Type element = type.getElementType();
  StringRef integer = element.isInteger(1) ? "bool" : "int";
  json::Object object{{"element", element.isF32() ? "real" : integer},
                      {"batched", type.isBatched()},
                      {"dims", describeEach(withoutBatch(type.getDims()), nameIn)}};
  if (type.isPacked())
    object["panel"] = type.getPanelWidth();
  if (type.isPadded()) {
    object["panel"] = type.getRowAlignment();
    object["padded_dims"] = type.getPaddedDims();
  }
  if (type.getStored() != StoredType::Word)
    object["stored"] = nameOf(type.getStored());
  if (type.isQuantized())
    object["along"] = type.getStorage().getAlong();
  return object;
}

SmallVector<StringRef> loadedGlobals(func::FuncOp function) {
  llvm::SetVector<StringRef, SmallVector<StringRef>> names;
  function.walk([&](LoadOp load) { names.insert(load.getGlobal()); });
  return names.takeVector();
}

SmallVector<StoreOp> storesOf(func::FuncOp function) {
  return llvm::to_vector(function.getOps<StoreOp>());
}

} // namespace weft
