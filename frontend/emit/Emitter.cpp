#include "frontend/emit/Emitter.h"

#include "frontend/emit/Field.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cfloat>

namespace weft::frontend {

namespace arith = mlir::arith;

Emitter::Emitter(Context &context) : context(context), builder(context.module.getContext()) {}

Emitter::Emitter(Context &context, Purpose purpose, const std::string &symbol, Name name)
    : context(context), purpose(purpose), builder(context.module.getContext()) {
  context.claimSymbol(symbol, name.range);
  context.here = name.range;
  context.stage = builder.getStringAttr(name.text);
  context.site = Site();
  context.variableNames.clear();
  builder.setInsertionPointToEnd(context.module.getBody());
  function = mlir::func::FuncOp::create(builder, context.location(), symbol,
                                        builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
}

void Emitter::prepare(int64_t operations) {
  if (!function)
    context.fail(Fault::Misplaced, context.here,
                 "tensors are computed in functions; here only constants and dimensions are");
  context.spend(operations);
}

bool Emitter::seesExamples() const {
  return purpose == Purpose::Entry || purpose == Purpose::Train || purpose == Purpose::Evaluate ||
         purpose == Purpose::Predict;
}

mlir::Type Emitter::scalarType(Element element) {
  if (element == Element::Real)
    return builder.getF32Type();
  return builder.getIntegerType(element == Element::Int ? 32 : 1);
}

void Emitter::expectSized(llvm::ArrayRef<DimAttr> dims, Range range) {
  for (DimAttr dim : dims) {
    if (!dim.isPerExample())
      continue;
    for (DimAttr source : context.dims.rootsOf(dim)) {
      const Dimension &given = context.dims[source];
      bool carried = given.kind == Dimension::Kind::Memory && seesExamples();
      if (source.isPerExample() && !carried && !llvm::is_contained(sized, source))
        context.fail(
            Fault::UnsizedDimension, range,
            llvm::formatv("the size of {0} is not known here: no input of '{1}' runs over it",
                          spell(source), function.getName()),
            {{given.name.range, "it is declared here, with a size for each example"}});
    }
  }
}

TensorType Emitter::tensorType(Element element, llvm::ArrayRef<DimAttr> dims) {
  prepare(0);
  expectSized(dims, context.here);
  return TensorType::get(scalarType(element), dims);
}

Term Emitter::read(const Operand &operand) {
  auto number = [&](Element element, int64_t value) {
    Bounds bounds = llvm::isInt<32>(value) ? Bounds::between(value, value) : Bounds();
    return Term{element, nullptr, static_cast<double>(value), bounds, operand.range};
  };
  if (const auto *truth = operand.as<bool>())
    return number(Element::Bool, *truth);
  if (const auto *integer = operand.as<int64_t>())
    return number(Element::Int, *integer);
  if (const auto *real = operand.as<double>())
    return {Element::Real, nullptr, *real, {}, operand.range};

  Tensor tensor;
  if (const auto *dim = operand.as<DimAttr>())
    tensor = positions(*dim);
  else if (const auto *global = operand.as<Global *>())
    tensor = {load(**global, operand.range)};
  else if (const auto *variable = operand.as<Variable *>())
    tensor = {(*variable)->field->use(*this, **variable, operand.range)};
  else
    tensor = context.expect<Tensor>(operand, "a number or a tensor");
  if (tensor.value.getParentBlock() != builder.getInsertionBlock())
    context.fail(Fault::Task, operand.range, "an optimiser cannot read an example's tensors");
  if (!canRead(tensor.value))
    context.fail(
        Fault::Loop, operand.range,
        "this is a value of one step of a loop that has ended; give it a first value before "
        "the loop to carry it, or collect every step's, as in 'rows[seq: t] = row'",
        {{endedIn.at(tensor.value.getDefiningOp()), "the loop is here"}});
  Element element = elementOf(typeOf(tensor.value).getElementType());
  return {element, tensor.value, 0,
          element == Element::Bool ? Bounds::between(0, 1) : tensor.bounds, operand.range};
}

mlir::TypedAttr Emitter::constant(const Term &term, Element element) {
  // No source spells an infinity, but built-ins use them.
  bool fits = element == Element::Real ? std::abs(term.number) <= FLT_MAX || std::isinf(term.number)
                                       : term.number >= INT32_MIN && term.number <= INT32_MAX;
  if (!fits)
    context.fail(Fault::Arithmetic, term.range,
                 "this number does not fit the 32 bits of a tensor's " + spell(element));
  if (element == Element::Real)
    return builder.getF32FloatAttr(static_cast<float>(term.number));
  if (element == Element::Bool)
    return builder.getBoolAttr(term.number != 0);
  return builder.getI32IntegerAttr(static_cast<int32_t>(term.number));
}

static mlir::Value widen(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value scalar,
                         mlir::Type type) {
  if (scalar.getType() == type)
    return scalar;
  if (!type.isF32())
    return arith::ExtUIOp::create(builder, loc, type, scalar);
  if (scalar.getType().isInteger(1))
    return arith::UIToFPOp::create(builder, loc, type, scalar);
  return arith::SIToFPOp::create(builder, loc, type, scalar);
}

mlir::Value Emitter::map(llvm::ArrayRef<Term> terms, llvm::ArrayRef<Element> elements,
                         ScalarBody body) {
  prepare(1);
  llvm::SmallVector<mlir::Value> inputs;
  llvm::SmallVector<mlir::TypedAttr> constants;
  for (auto [term, element] : llvm::zip_equal(terms, elements)) {
    constants.push_back(term.tensor ? nullptr : constant(term, element));
    if (term.tensor)
      inputs.push_back(term.tensor);
  }
  auto withOperands = [&](mlir::OpBuilder &inner, mlir::Location loc, mlir::ValueRange arguments) {
    llvm::SmallVector<mlir::Value> scalars;
    auto argument = arguments.begin();
    for (auto [number, element] : llvm::zip_equal(constants, elements))
      scalars.push_back(number ? arith::ConstantOp::create(inner, loc, number)
                               : widen(inner, loc, *argument++, scalarType(element)));
    return body(inner, loc, scalars);
  };
  mlir::Value result = buildMap(builder, context.location(), inputs, withOperands);
  context.spend(std::ssize(result.getDefiningOp<MapOp>().getBody()->getOperations()));
  return result;
}

mlir::Value Emitter::materialize(const Term &term, Element element, llvm::ArrayRef<DimAttr> dims) {
  if (term.element > element)
    context.fail(Fault::TypeMismatch, term.range,
                 llvm::formatv("expected {0} elements, but these are {1}", spell(element),
                               spell(term.element)));
  TensorType type = tensorType(element, dims);
  if (!term.tensor)
    return create<ConstantOp>(type, constant(term, element));
  if (term.tensor.getType() == type)
    return term.tensor;
  mlir::Value result = map(term, element, [](auto &, auto, mlir::ValueRange in) { return in[0]; });
  result.setType(type);
  return result;
}

Value Emitter::evaluate(const Linear &size) {
  if (size.isConstant())
    return size.constant;
  llvm::SmallVector<Term> sizes;
  for (DimAttr dim : llvm::make_first_range(size.terms)) {
    TensorType scalar = tensorType(Element::Int, {});
    expectSized(dim, context.here);
    sizes.push_back(read(create<SizeOp>(scalar, dim)));
  }
  Bounds exact = Bounds::between(size, size);
  if (size == Linear::sizeOf(size.terms[0].first))
    return Tensor{sizes[0].tensor, exact};

  auto combine = [&](mlir::OpBuilder &inner, mlir::Location loc, mlir::ValueRange scalars) {
    auto number = [&](int64_t value) {
      return arith::ConstantIntOp::create(inner, loc, value, 32);
    };
    mlir::Value total = number(size.constant);
    for (auto [scalar, term] : llvm::zip_equal(scalars, size.terms))
      total = arith::AddIOp::create(inner, loc, total,
                                    arith::MulIOp::create(inner, loc, scalar, number(term.second)));
    return total;
  };
  return Tensor{map(sizes, llvm::SmallVector<Element>(sizes.size(), Element::Int), combine), exact};
}

Tensor Emitter::positions(DimAttr dim) {
  const Dimension &dimension = context.dims[dim];
  if (dimension.whole)
    return {membersOf(dim), context.dims[dimension.whole].positions()};
  if (mlir::Value known = knownPositions.lookup(dim))
    return {known, dimension.positions()};
  mlir::Value value = create<IotaOp>(tensorType(Element::Int, dim));
  if (dimension.start != 0)
    value = map({read(value), read({evaluate(dimension.start), context.here})},
                {Element::Int, Element::Int},
                [](mlir::OpBuilder &inner, mlir::Location loc, mlir::ValueRange in) {
                  return arith::AddIOp::create(inner, loc, in[0], in[1]);
                });
  knownPositions[dim] = value;
  return {value, dimension.positions()};
}

mlir::Value Emitter::uniform(llvm::ArrayRef<DimAttr> dims) {
  TensorType type = tensorType(Element::Real, dims);
  if (purpose == Purpose::Update)
    context.fail(Fault::Misplaced, context.here, "an optimiser cannot draw random numbers");
  mlir::Value key = supplied(seesExamples() ? "example_key" : "seed_key");
  return create<RandomOp>(type, keyOfStep(key), context.site.enter("random").hash);
}

mlir::Value Emitter::supplied(llvm::StringRef source, llvm::StringRef name, Element element) {
  TensorType type = tensorType(element, {});
  name = name.empty() ? source : name;
  mlir::Value &argument = sources[name];
  if (!argument) {
    argument = addArgument(name, type);
    argumentAttrs.back().set(kSourceAttr, builder.getStringAttr(source));
  }
  return argument;
}

bool Emitter::canLoad(const Global &global) const {
  return contents.contains(&global) ||
         (!global.name.empty() && purpose != Purpose::Initialize && global.role != Role::Memory);
}

mlir::Value Emitter::load(const Global &global, Range range) {
  if (mlir::Value known = contents.lookup(&global))
    return known;
  TensorType type = tensorType(Element::Real, global.dims);
  if (global.name.empty())
    context.fail(Fault::Misplaced, range,
                 "this belongs to a block instance that has no name; assign the instance to one");
  if (purpose == Purpose::Initialize)
    context.fail(Fault::Misplaced, range, "a first value can read only earlier parameters");
  if (global.role == Role::Memory)
    return contents[&global] = create<RecallOp>(type, global.name);
  return contents[&global] = create<LoadOp>(type, global.name);
}

static void stopGradientOf(mlir::Value loaded) {
  mlir::OpBuilder builder(loaded.getContext());
  builder.setInsertionPointAfterValue(loaded);
  auto constant = StopGradientOp::create(builder, loaded.getLoc(), loaded.getType(), loaded);
  loaded.replaceAllUsesExcept(constant, constant);
}

void Emitter::store(const Global &global, const Operand &value) {
  if (auto [first, isNew] = writes.try_emplace(&global, context.here); !isNew)
    context.fail(Fault::Task, context.here, "'" + global.name + "' is updated twice in one step",
                 {{first->second, "it is first updated here"}});
  Term term = read(value);
  if (!weft::includes(global.dims, term.dims()))
    context.fail(Fault::Annotation, value.range,
                 llvm::formatv("this runs over {0}, but is stored into a tensor over {1}",
                               spell(term.dims()), spell(global.dims)),
                 {{global.range, "its dimensions are declared here"}});
  mlir::Value stored = materialize(term, Element::Real, global.dims);
  if (purpose == Purpose::Train) {
    // What the model itself updates is no weight to learn.
    if (mlir::Value old = contents.lookup(&global))
      stopGradientOf(old);
    stored = create<StopGradientOp>(stored.getType(), stored);
    if (context.adaptation.coversTask() || context.recipe.adapts)
      context.fail(Fault::Task, context.here,
                   "an adapter's run stores only the adapter, so this update would be lost");
  }
  contents[&global] = stored;
  create<StoreOp>(global.name, contents[&global]);
}

void Emitter::noteRemembered(const Global &memory, DimAttr along, int64_t reuse) {
  expectOutsideLoops("'remember'");
  load(memory, context.here);
  if (auto [first, isNew] = appends.try_emplace(&memory, Append{along, reuse, context.here});
      !isNew)
    context.fail(Fault::Memory, context.here,
                 "'" + memory.name + "' is remembered twice in one call",
                 {{memory.range, "it is declared here"}});
}

void Emitter::checkMemories() {
  llvm::DenseMap<DimAttr, std::pair<const Global *, Append>> leaders;
  for (auto [memory, append] : appends)
    leaders.try_emplace(memory->dims.front(), memory, append);
  for (const Global *memory : llvm::make_first_range(contents)) {
    if (memory->role != Role::Memory || !leaders.contains(memory->dims.front()))
      continue;
    auto [leader, wanted] = leaders.at(memory->dims.front());
    auto *own = appends.find(memory);
    if (own == appends.end() || own->second.along != wanted.along ||
        own->second.reuse != wanted.reuse)
      context.fail(Fault::Memory, memory->range,
                   llvm::formatv("'{0}' and '{1}' share {2}, so they must remember as many rows",
                                 memory->name, leader->name, spell(memory->dims.front())),
                   {{wanted.range, "'" + leader->name + "' is remembered here"}});
  }
}

mlir::Value Emitter::addArgument(llvm::StringRef name, TensorType type) {
  argumentAttrs.emplace_back().set(kNameAttr, builder.getStringAttr(name));
  return function.front().addArgument(type, context.location());
}

mlir::Value Emitter::namedPosition(DimAttr dim, llvm::StringRef name) {
  size_t before = argumentAttrs.size();
  mlir::Value position = supplied("position", (dim.getBaseName() + "=" + name).str());
  if (argumentAttrs.size() > before)
    argumentAttrs.back().set(kRangeAttr, context.dims[dim].attr);
  return position;
}

Tensor Emitter::addInput(Name name, Element element, llvm::ArrayRef<DimAttr> dims, DimAttr range) {
  context.claimSymbol((function.getName() + "(" + name.text + ")").str(), context.here);
  for (DimAttr dim : dims)
    sized = unite(sized, context.dims[dim].attr);
  mlir::Value argument = addArgument(name.text, TensorType::get(scalarType(element), dims));
  if (!range)
    return {argument};
  if (context.dims[range].start != 0)
    context.fail(Fault::Annotation, name.range,
                 "an input can hold positions only of a dimension that starts at 0, which " +
                     spell(range) + " does not");
  argumentAttrs.back().set(kRangeAttr, context.dims[range].attr);
  return {argument, context.dims[range].positions()};
}

mlir::StringAttr Emitter::inputName(const Operand &operand) {
  const auto *tensor = operand.as<Tensor>();
  auto argument = tensor ? llvm::dyn_cast<mlir::BlockArgument>(tensor->value) : nullptr;
  if (!argument || argumentAttrs[argument.getArgNumber()].get(kSourceAttr))
    return nullptr;
  return llvm::cast<mlir::StringAttr>(argumentAttrs[argument.getArgNumber()].get(kNameAttr));
}

DimAttr Emitter::rangeOf(const Term &term) const {
  if (term.element != Element::Int || term.bounds.atLeast(0) == Proof::None)
    return nullptr;
  for (const Linear &last : term.bounds.upper)
    if (!last.isConstant() && last + 1 == Linear::sizeOf(last.terms[0].first))
      return last.terms[0].first;
  return nullptr;
}

void Emitter::addOutput(Name name, mlir::Value value, DimAttr range) {
  if (auto [first, isNew] = outputs.try_emplace(name.text, Output{value, range, name.range});
      !isNew)
    context.fail(Fault::Redefinition, name.range,
                 "there is already an output named '" + name.text + "'",
                 {{first->second.range, "it comes from here"}});
}

void Emitter::addLoopEnd(mlir::Value done, Range range) {
  addOutput({"until.done", range}, done);
  outputs.back().second.endsLoop = true;
}

void Emitter::addNextInput(Name input, mlir::Value value) {
  addOutput({builder.getStringAttr("again." + input.text), input.range}, value);
  outputs.back().second.feeds = input.text;
}

void Emitter::addMetric(Name name, const Metric &metric) {
  for (const Metric::Part &part : metric.parts)
    addOutput(
        {builder.getStringAttr(name.text + (part.name.empty() ? "" : ".") + part.name), name.range},
        part.value, part.positionsOf);
  metrics.set(name.text, builder.getStringAttr(metric.kind));
}

/// Each pass over the ops frees the subsets whose last readers it erased.
void Emitter::dropDeadOps() {
  for (bool erased = true; std::exchange(erased, false);) {
    Dims used = sizesInUse();
    for (mlir::Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front()))) {
      auto subset = llvm::dyn_cast<SubsetOp>(op);
      if (subset ? op.use_empty() && !llvm::is_contained(used, subset.getDim())
                 : mlir::isOpTriviallyDead(&op)) {
        op.erase();
        erased = !subsets.empty();
      }
    }
  }
}

/// Cuts the gradient of frozen parameters, and notes those that it still reaches.
void Emitter::findTrained() {
  llvm::SetVector<mlir::Value> reached;
  if (const auto *loss = outputs.find("loss"); loss != outputs.end())
    reached.insert(loss->second.value);
  for (size_t next = 0; next < reached.size(); ++next)
    if (mlir::Operation *op = reached[next].getDefiningOp();
        op && !llvm::isa<StopGradientOp>(op) && typeOf(reached[next]).getElementType().isF32())
      reached.insert_range(op->getOperands());

  for (Global *parameter : context.parameters()) {
    mlir::Value loaded = contents.lookup(parameter);
    if (!reached.contains(loaded) || writes.contains(parameter))
      continue;
    if (context.recipe.frozen.contains(parameter))
      stopGradientOf(loaded);
    else
      context.recipe.trained.push_back(parameter);
  }
}

/// The dimensions whose sizes the ops depend on.
Dims Emitter::sizesInUse() {
  Dims used;
  auto note = [&](DimAttr dim) { used = unite(used, context.dims.rootsOf(dim)); };
  for (mlir::Operation &op : function.front()) {
    if (auto size = llvm::dyn_cast<SizeOp>(op))
      note(size.getDim());
    // A subset does not use the size that it gives.
    for (mlir::Type type : op.getResults().drop_front(llvm::isa<SubsetOp>(op) ? 1 : 0).getTypes())
      if (auto tensor = llvm::dyn_cast<TensorType>(type))
        llvm::for_each(tensor.getDims(), note);
  }
  return used;
}

/// Keeps those that alone give the size of a dimension in use.
void Emitter::dropUnusedInputs() {
  mlir::Block &body = function.front();
  Dims used = sizesInUse();
  for (auto [input, attrs] : llvm::zip_equal(body.getArguments(), argumentAttrs))
    if (auto range = llvm::dyn_cast_if_present<DimAttr>(attrs.get(kRangeAttr));
        range && !input.use_empty())
      used = unite(used, context.dims.rootsOf(range));
  for (unsigned index : llvm::reverse(llvm::seq(body.getNumArguments()))) {
    mlir::BlockArgument input = body.getArgument(index);
    auto isSizedWithout = [&](DimAttr dim) {
      bool needed = dim.isPerExample() && (purpose != Purpose::Predict ||
                                           llvm::is_contained(used, context.dims[dim].attr));
      return !needed || llvm::any_of(body.getArguments(), [&](mlir::Value other) {
        return other != input && typeOf(other).has(dim);
      });
    };
    if (input.use_empty() && llvm::all_of(dimsOf(input), isSizedWithout)) {
      body.eraseArgument(index);
      argumentAttrs.erase(argumentAttrs.begin() + index);
    }
  }
}

mlir::DictionaryAttr Emitter::describe(llvm::StringRef name, const Output &output) {
  mlir::NamedAttrList attrs;
  attrs.set(kNameAttr, builder.getStringAttr(name));
  if (output.positionsOf)
    attrs.set(kRangeAttr, output.positionsOf);
  if (output.endsLoop)
    attrs.set(kUntilAttr, builder.getUnitAttr());
  for (auto [index, argument] : llvm::enumerate(argumentAttrs))
    if (llvm::cast<mlir::StringAttr>(argument.get(kNameAttr)) == output.feeds &&
        !argument.get(kSourceAttr))
      attrs.set(kAgainAttr, builder.getI64IntegerAttr(static_cast<int64_t>(index)));
  return attrs.getDictionary(builder.getContext());
}

void Emitter::replace(mlir::Value value, mlir::Value replacement) {
  value.replaceAllUsesExcept(replacement, replacement.getDefiningOp());
  for (Output &output : llvm::make_second_range(outputs))
    if (output.value == value)
      output.value = replacement;
}

mlir::func::FuncOp Emitter::finish() {
  endedIn.clear();
  checkMemories();
  auto results = llvm::map_to_vector(llvm::make_second_range(outputs), std::mem_fn(&Output::value));
  mlir::func::ReturnOp::create(builder, function.getLoc(), results);
  context.adaptation.applyTo(*this, function);
  if (purpose == Purpose::Train)
    findTrained();
  // Whoever asks for a prediction lacks the answers that the rest of the task reads.
  if (purpose == Purpose::Predict)
    dropDeadOps();
  // An entry's inputs are its interface; a task's are whatever its stages happen to make.
  if (purpose != Purpose::Entry)
    dropUnusedInputs();
  // Autodiff weighs the gradient by it.
  if (purpose == Purpose::Train)
    supplied("share", "loss.share", Element::Real);
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           mlir::ValueRange(results).getTypes()));
  function.setAllResultAttrs(llvm::map_to_vector(
      outputs, [&](const auto &output) { return describe(output.first, output.second); }));
  for (auto [index, attrs] : llvm::enumerate(argumentAttrs))
    function.setArgAttrs(index, attrs.getDictionary(builder.getContext()));
  return function;
}

} // namespace weft::frontend
