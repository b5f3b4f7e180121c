#include "dialect/Interpreter/Scenario.h"

#include "dialect/IR/Random.h"
#include "dialect/IR/SizeFormula.h"
#include "dialect/Interfaces/Reference.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <numeric>

using namespace mlir;

namespace weft::interpreter {

static constexpr int kDefaultExamples = 2;
static constexpr uint64_t kSmallestSize = 2, kDistinctSizes = 4;
static constexpr int64_t kDistinctIntegers = 3;
static constexpr double kStep = 3, kSteps = 10;

bool isBatched(func::FuncOp function) {
  auto hasBatch = [](Value value) {
    auto type = dyn_cast<TensorType>(value.getType());
    return type && type.isBatched();
  };
  return llvm::any_of(function.getArguments(), hasBatch) ||
         llvm::any_of(function.getOps(),
                      [&](Operation &op) { return llvm::any_of(op.getResults(), hasBatch); });
}

Scenario::Scenario(ModuleOp module, ArrayRef<std::string> sizes, unsigned seed)
    : examples(sizes.empty() ? kDefaultExamples : 1), seed(seed) {
  for (StringRef text : sizes)
    parseSizes(text, module.getLoc());
  for (auto &[name, own] : givenSizes) {
    if (own.size() != 1 && std::ssize(own) != examples)
      throw EvaluationError(module.getLoc(),
                            llvm::formatv("expected 1 or {0} sizes for '{1}', found {2}", examples,
                                          name, own.size()));
    own.resize(examples, own.front());
  }
}

void Scenario::parseSizes(StringRef text, Location loc) {
  auto [name, numbers] = text.split(':');
  SmallVector<int64_t> &own = givenSizes[name];
  for (StringRef number : llvm::split(numbers, ':'))
    if (number.getAsInteger(10, own.emplace_back()) || own.back() < 0)
      throw EvaluationError(loc, "expected sizes such as 'seq:3:0:2', found '" + text.str() + "'");
  examples = std::max(examples, static_cast<int>(own.size()));
}

static int64_t applyFormula(DimOp op, function_ref<int64_t(DimAttr)> sizeOf) {
  SmallVector<int64_t, 4> sources = llvm::map_to_vector<4>(sourcesOf(op), sizeOf);
  int64_t least = INT64_MAX;
  for (const LinearSize &size : linearSizes(op))
    least = std::min(least,
                     llvm::divideCeilSigned(std::inner_product(sources.begin(), sources.end(),
                                                               size.factors.begin(), size.constant),
                                            size.divisor));
  return std::max<int64_t>(least, 0);
}

int64_t Scenario::sizeOf(ModuleOp module, DimAttr dim, int example,
                         const KnownSizes &computed) const {
  if (dim.isStatic())
    return dim.getSize();
  if (dim.isExamples())
    return examples;
  StringRef name = dim.getBaseName();
  if (auto found = computed.find({name, example}); found != computed.end())
    return found->second;
  for (DimOp op : module.getOps<DimOp>())
    if (op.getDim().getName() == name && op.getFormula()) {
      int64_t most = 0;
      for (int each : dim.isLearned() ? llvm::seq(examples) : llvm::seq(example, example + 1))
        most = std::max(most, applyFormula(op, [&](DimAttr source) {
                          return sizeOf(module, source, each, computed);
                        }));
      return most;
    }
  int index = dim.isLearned() ? 0 : example;
  if (auto found = givenSizes.find(name); found != givenSizes.end())
    return found->second[index];
  return static_cast<int64_t>(kSmallestSize + ((llvm::xxh3_64bits(name) + index) % kDistinctSizes));
}

Sizes Scenario::sizesFrom(ModuleOp module, int first, int count) const {
  auto known = std::make_shared<KnownSizes>(), computed = std::make_shared<KnownSizes>();
  return {count,
          [=, this](DimAttr dim, int example) {
            auto [entry, isNew] = known->try_emplace({dim.getBaseName(), example});
            if (isNew)
              entry->second = sizeOf(module, dim, first + example, *computed);
            return entry->second;
          },
          [=](DimAttr dim, ArrayRef<int32_t> sizes) {
            known->clear();
            for (int example : llvm::seq(count))
              (*computed)[{dim.getBaseName(), first + example}] = sizes[example];
          }};
}

static StringRef runtimeSource(DictionaryAttr attributes) {
  auto source = attributes.getAs<StringAttr>(kSourceAttr);
  return source ? source.getValue() : "";
}

static int64_t integerLimit(DictionaryAttr attributes, ModuleOp module, const Sizes &sizes,
                            int example) {
  Attribute range = attributes.get(kRangeAttr);
  if (!range)
    return kDistinctIntegers;
  if (auto dim = dyn_cast<DimAttr>(range))
    return sizes.of(dim, example);
  for (DimOp op : module.getOps<DimOp>())
    if (op.getDim().getName() == cast<StringAttr>(range))
      return sizes.of(op.getDim(), example);
  return 0;
}

Elements Scenario::draw(const Source &source, const Sizes &all, int example) const {
  Type type = source.type.getElementType();
  StringRef supplied = runtimeSource(source.attributes);
  int64_t limit =
      type.isInteger(1) ? 2 : integerLimit(source.attributes, source.module, all, example);
  auto key = static_cast<uint32_t>(llvm::xxh3_64bits(source.name)) + random::mix(seed);
  Elements elements(all.count(source.type.getDims(), example));
  if (limit == 0 && !elements.empty())
    throw EvaluationError(source.loc, "cannot draw positions from an empty or undeclared range");
  for (auto [index, element] : llvm::enumerate(elements)) {
    double unit = random::uniform(key, example, index);
    if (supplied.ends_with("key"))
      element = wrap(static_cast<int64_t>(unit * UINT32_MAX));
    else if (supplied == "share")
      element = 1;
    else if (!supplied.empty())
      element = supplied == "step" ? kStep : kSteps;
    else if (!type.isF32())
      element = std::floor(unit * static_cast<double>(limit));
    else
      element = source.positive ? unit : (2 * unit) - 1;
  }
  return elements;
}

Elements Scenario::given(const Source &source, ArrayAttr values, const Sizes &all,
                         int example) const {
  ArrayRef<DimAttr> dims = source.type.getDims();
  int64_t start = 0;
  for (int earlier : llvm::seq(example))
    start += all.count(dims, earlier);
  int64_t end = start + all.count(dims, example);
  bool isLast = source.shared || example + 1 == examples;
  auto found = static_cast<int64_t>(values.size());
  if (found < end || (isLast && found > end) ||
      !llvm::all_of(values, llvm::IsaPred<IntegerAttr, FloatAttr>))
    throw EvaluationError(source.loc,
                          llvm::formatv("expected {0} numbers in '{1}' by the end of example {2}, "
                                        "found {3} values",
                                        end, kValuesAttr, example, found));
  Elements elements;
  llvm::append_range(elements,
                     llvm::map_range(values.getValue().slice(start, end - start), toElement));
  return elements;
}

TensorRef Scenario::make(const Source &source, const Sizes &all, int first, int count) const {
  auto values = source.attributes.getAs<ArrayAttr>(kValuesAttr);
  auto tensor = std::make_shared<Tensor>();
  for (int example : source.shared ? llvm::seq(1) : llvm::seq(first, first + count))
    tensor->slices.push_back(values ? given(source, values, all, example)
                                    : draw(source, all, example));
  return tensor;
}

static func::FuncOp preparationOf(func::FuncOp function) {
  Attribute name = function->getAttr(kPrepareAttr);
  if (!name)
    return {};
  auto symbol = dyn_cast<FlatSymbolRefAttr>(name);
  return SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
      function, symbol ? symbol.getAttr() : cast<StringAttr>(name));
}

Call Scenario::call(func::FuncOp function, int first, int count) const {
  auto module = function->getParentOfType<ModuleOp>();
  Sizes all = sizesFrom(module, 0, examples);
  bool batched = isBatched(function);
  Call call;
  call.sizes = sizesFrom(module, first, count);
  for (BlockArgument argument : function.getArguments()) {
    unsigned index = argument.getArgNumber();
    auto attributes = DictionaryAttr::get(module.getContext(),
                                          function_interface_impl::getArgAttrs(function, index));
    StringRef supplied = runtimeSource(attributes);
    bool shared = batched ? !typeOf(argument).isBatched() : !differsBetweenExamples(supplied);
    call.inputs.push_back(make({"%" + std::to_string(index), typeOf(argument), attributes, module,
                                argument.getLoc(), shared, false},
                               all, first, count));
  }
  // Optimisers take the square root of their state.
  for (GlobalOp global : module.getOps<GlobalOp>())
    call.globals[global.getSymName()] =
        make({global.getSymName().str(), global.getType(), global->getDiscardableAttrDictionary(),
              module, global.getLoc(), global.getRole() != Role::Memory,
              global.getRole() == Role::Optimizer},
             all, first, count);
  if (func::FuncOp prepare = preparationOf(function))
    for (auto &[name, derived] : interpret(prepare, this->call(prepare, first, 1)).stores)
      call.globals[name] = derived;
  return call;
}

std::vector<Call> Scenario::calls(func::FuncOp function) const {
  if (isBatched(function))
    return {call(function, 0, examples)};
  std::vector<Call> each;
  for (int example : llvm::seq(examples))
    each.push_back(call(function, example, 1));
  return each;
}

static void append(TensorRef &whole, const Tensor &part) {
  if (!whole)
    whole = std::make_shared<Tensor>();
  llvm::append_range(whole->slices, part.slices);
}

Outcome Scenario::run(func::FuncOp function) const {
  Outcome whole;
  whole.results.resize(function.getNumResults());
  for (const Call &call : calls(function)) {
    Outcome part = interpret(function, call);
    for (auto [all, own] : llvm::zip_equal(whole.results, part.results))
      append(all, *own);
    for (auto &[name, stored] : part.stores)
      append(whole.stores[name], *stored);
  }
  return whole;
}

} // namespace weft::interpreter
