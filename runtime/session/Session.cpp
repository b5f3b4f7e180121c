#include "runtime/session/Session.h"

#include "runtime/session/Outputs.h"
#include "runtime/session/Sizes.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace weft::runtime {

static int32_t suppliedValue(Port::Source source, const Moment &moment, int row) {
  int example = moment.examples.empty() ? row : moment.examples[row];
  if (source == Port::Source::ExampleKey)
    return static_cast<int32_t>(
        Random(moment.seed, Purpose::ExampleKey, {moment.step, moment.firstExample + example})
            .bits());
  if (source == Port::Source::SeedKey)
    return static_cast<int32_t>(Random(moment.seed, Purpose::SeedKey).bits());
  if (source == Port::Source::Share)
    return std::bit_cast<int32_t>(moment.share);
  if (source == Port::Source::Plateaus)
    return static_cast<int32_t>(moment.plateaus);
  return static_cast<int32_t>(source == Port::Source::Step ? moment.step : moment.steps);
}

static void addSubsetTable(Port::Source source, std::span<const int32_t> chosen, Field &field) {
  bool wantsMembers = source == Port::Source::Members;
  auto whole = static_cast<int32_t>(chosen.size());
  std::span<int32_t> table =
      field.add(wantsMembers ? whole - static_cast<int32_t>(std::ranges::count(chosen, 0)) : whole);
  for (int32_t position = 0, place = 0; position < whole; ++position) {
    if (chosen[position] && wantsMembers)
      table[place++] = position;
    else if (chosen[position])
      table[position] = ++place;
  }
}

/// Whether a memory's old rows stay where they are: no example follows them, and none is dropped.
static bool keepsItsRows(const Manifest &manifest, const TensorType &stored, const Frame &frame) {
  DimId rows = stored.dims.front();
  return frame.examples == 1 &&
         std::ranges::none_of(manifest.dims[rows].formula, [&](const LinearSize &bound) {
           return bound.factors.empty() && bound.constant <= frame.sizes[rows].front();
         });
}

Session::Session(Manifest manifest, Engine &engine)
    : model(std::move(manifest)), executor(engine), globals(model.globals.size()),
      calls(model.functions.size()) {
  for (size_t id = 0; id < calls.size(); ++id) {
    calls[id].inputs.resize(model.functions[id].inputs.size());
    calls[id].outputs.resize(model.functions[id].outputs.size());
  }
  findConstantSizes();
}

void Session::findConstantSizes() {
  findSizes(model, Function(), Batch(), Memory(Memory::Mode::Off), constants);
}

void Session::setLearnedSize(DimId dim, int64_t size) {
  model.dims[dim].size = size;
  findConstantSizes();
}

std::vector<int64_t> Session::shapeOf(int global) const {
  std::vector<int64_t> shape;
  for (DimId dim : model.globals[global].type.dims)
    shape.push_back(constants.sizes[dim].front());
  return shape;
}

size_t Session::bytesOf(int global) const {
  return checkedBytes(model.globals[global].name, model.globals[global].type, constants);
}

Mirror &Session::edit(int global) {
  Storage &storage = globals[global];
  storage.elements.resize(bytesOf(global));
  if (std::shared_ptr<const void> mapping = std::exchange(storage.mapping, nullptr))
    std::memcpy(storage.elements.write(), mapping.get(), bytesOf(global));
  if (model.globals[global].role == Global::Role::Parameter)
    ++parameterVersion;
  return storage.elements;
}

std::span<const float> Session::read(int global) {
  size_t bytes = bytesOf(global);
  Storage &storage = globals[global];
  const void *elements =
      storage.mapping ? storage.mapping.get() : storage.elements.resize(bytes).read();
  return {static_cast<const float *>(elements), bytes / sizeof(float)};
}

bool Session::isFinite(int global) {
  return std::ranges::all_of(read(global), [](float x) { return std::isfinite(x); });
}

std::span<float> Session::write(int global) {
  return {static_cast<float *>(edit(global).write()), bytesOf(global) / sizeof(float)};
}

void Session::map(int parameter, std::shared_ptr<const void> elements) {
  globals[parameter] = {Mirror(), std::move(elements)};
  ++parameterVersion;
  // A device cannot read the file.
  if (executor.deviceMemory())
    edit(parameter);
}

void Session::checkLearnedSizes(const Function &function) const {
  for (int global : function.loads)
    for (DimId id : model.globals[global].type.dims)
      if (model.dims[id].kind == Dim::Kind::Learned && constants.sizes[id].front() == 0)
        fail(
            "the size of '{}' is stored with the weights; give --weights that were trained with it",
            model.dims[id].name);
}

/// Runs the selectors of the function's subsets. Null if it has none.
const Batch *Session::withSubsets(int function, const Batch &batch, const Moment &moment) {
  const std::vector<Port> &inputs = model.functions[function].inputs;
  if (std::ranges::none_of(inputs, [](const Port &port) { return port.subset.has_value(); }))
    return nullptr;
  Batch &extended = calls[function].extended;
  extended.clear();
  extended.examples = batch.examples;
  extended.places = batch.places;
  for (const auto &[name, field] : batch.fields)
    extended.fields[name] = field;

  Memory none(Memory::Mode::Off);
  Moment atOnce = moment;
  atOnce.outputsCanWait = false;
  std::optional<DimId> selected;
  for (const Port &port : inputs) {
    if (!port.subset)
      continue;
    int selector = model.dims[*port.subset].selector.value();
    if (std::exchange(selected, port.subset) != port.subset)
      run(selector, batch, none, atOnce);
    for (int example = 0; example < std::max(batch.examples, 1); ++example)
      addSubsetTable(port.source,
                     outputOf(model.functions[selector], calls[selector].frame, 0, example),
                     extended.fields[port.name]);
  }
  return &extended;
}

void Session::initialize(uint64_t seed) {
  if (model.initialize)
    run(*model.initialize, {.seed = seed});
}

const Frame &Session::run(int function, const Moment &moment) {
  Memory none(Memory::Mode::Off);
  return run(function, Batch(), none, moment);
}

int64_t Session::countOutput(int function, int output, const Batch &given, const Memory &memory,
                             const Moment &moment) {
  const Function &signature = model.functions[function];
  const Batch *extended = withSubsets(function, given, moment);
  findSizes(model, signature, extended ? *extended : given, memory, calls[function].frame);
  return elementCount(signature.outputs[output].type, calls[function].frame);
}

const Frame &Session::run(int function, const Batch &given, Memory &memory, const Moment &moment,
                          CallListener *listener) {
  const Function &signature = model.functions[function];
  checkLearnedSizes(signature);
  const Batch *extended = withSubsets(function, given, moment);
  const Batch &batch = extended ? *extended : given;
  Call &call = calls[function];
  findSizes(model, signature, batch, memory, call.frame);
  for (DimId id = 0; id < std::ssize(model.dims); ++id) {
    if (int32_t size = call.frame.sizes[id].front();
        grows(model, model.dims[id]) && size != model.dims[id].size) {
      setLearnedSize(id, size);
      ++parameterVersion;
    }
  }
  bindInputs(signature, batch, moment, call);
  call.frame.outputs.clear();
  for (size_t index = 0; const Port &port : signature.outputs)
    call.frame.outputs.push_back(
        call.outputs[index++].reserve(checkedBytes(port.name, port.type, call.frame)));

  if (signature.prepare && calls[*signature.prepare].parameterVersion != parameterVersion)
    run(*signature.prepare, moment);
  bindGlobals(signature, memory, call.frame);
  call.frame.outputsCanWait = moment.outputsCanWait;
  call.frame.listener = listener;
  executor.run(function, call.frame);
  call.parameterVersion = parameterVersion;
  if (memory.mode == Memory::Mode::Carried)
    carry(signature, call.frame, memory);
  return call.frame;
}

double Session::countFlops(int function) {
  return executor.countFlops(function, calls[function].frame);
}

Memory &Session::restartMemory(bool carried) {
  restarted.mode = carried ? Memory::Mode::Carried : Memory::Mode::Off;
  restarted.clear();
  return restarted;
}

void Session::bindInputs(const Function &function, const Batch &batch, const Moment &moment,
                         Call &call) {
  call.frame.inputs.clear();
  for (size_t index = 0; const Port &port : function.inputs) {
    size_t bytes = checkedBytes(port.name, port.type, call.frame);
    auto *elements = static_cast<int32_t *>(call.inputs[index++].reserve(bytes));
    if (isInBatch(port))
      std::copy_n(batch.fields.at(port.name).elements().begin(), bytes / sizeof(int32_t), elements);
    else
      for (int example = 0; example < (port.type.batched ? call.frame.examples : 1); ++example)
        elements[example] = port.source == Port::Source::Option
                                ? options.at(port.name)
                                : suppliedValue(port.source, moment, example);
    call.frame.inputs.push_back(elements);
  }
}

void Session::bindGlobals(const Function &function, Memory &memory, Frame &frame) {
  DeviceMemory *device = executor.deviceMemory();
  // Stores come first: one moves a mapped parameter, and its load must follow it.
  frame.stores.clear();
  for (const auto &[global, type] : function.stores) {
    if (!isMemory(global)) {
      frame.stores.push_back(edit(global).lendToWrite(device));
      continue;
    }
    Memory::Slot &slot = memory.slots[global];
    size_t bytes = checkedBytes(model.globals[global].name, type, frame);
    slot.appends = memory.mode == Memory::Mode::Carried && !device &&
                   keepsItsRows(model, type, frame) && slot.current.fitsOnHost(bytes);
    Mirror &elements = slot.appends ? slot.current : slot.next;
    frame.stores.push_back(elements.resize(bytes).lendToWrite(device));
  }
  frame.loads.clear();
  frame.mapped.clear();
  for (int global : function.loads) {
    Storage &storage = globals[global];
    Mirror &elements =
        isMemory(global) ? memory.slots[global].current : storage.elements.resize(bytesOf(global));
    frame.loads.push_back(storage.mapping ? const_cast<void *>(storage.mapping.get())
                                          : elements.lendToRead(device));
    frame.mapped.push_back(storage.mapping != nullptr);
  }
}

void Session::carry(const Function &function, const Frame &frame, Memory &memory) const {
  for (const auto &[global, type] : function.stores) {
    if (!isMemory(global))
      continue;
    Memory::Slot &slot = memory.slots[global];
    if (!slot.appends)
      std::swap(slot.current, slot.next);
    slot.rows = frame.sizes[type.dims.front()];
  }
}

std::vector<int> globalsWith(const Manifest &manifest, Global::Role role) {
  std::vector<int> found;
  for (int global = 0; global < std::ssize(manifest.globals); ++global)
    if (manifest.globals[global].role == role)
      found.push_back(global);
  return found;
}

std::vector<int> optimizerState(const Manifest &manifest, const Task &task) {
  std::vector<int> found;
  for (const Store &store : manifest.functions[task.update].stores)
    if (manifest.globals[store.global].role == Global::Role::Optimizer)
      found.push_back(store.global);
  return found;
}

} // namespace weft::runtime
