#include "runtime/session/Session.h"

#include "runtime/session/RunningCall.h"
#include "runtime/session/Sizes.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace weft::runtime {

Session::Session(Manifest manifest, Engine &engine)
    : model(std::move(manifest)), executor(engine), globals(model.globals.size()),
      calls(model.functions.size()) {
  for (size_t id = 0; id < calls.size(); ++id) {
    calls[id].inputs.resize(model.functions[id].inputs.size());
    calls[id].outputs.resize(model.functions[id].outputs.size());
  }
  findConstantSizes();
}

static std::string nameAskedBy(const Port &port) {
  return port.name.substr(port.name.find('=') + 1);
}

void Session::findPositions(
    DimId dim, const std::function<std::optional<int32_t>(const std::string &)> &find) {
  for (const Function &function : model.functions)
    for (const Port &port : function.inputs) {
      if (port.source != Port::Source::Position || port.range != dim)
        continue;
      positions.erase(port.name);
      if (std::optional<int32_t> position = find(nameAskedBy(port)))
        positions[port.name] = *position;
    }
}

int32_t Session::settingOf(int function, const Port &port, const OptionTexts &given) const {
  if (port.source == Port::Source::Position) {
    auto found = positions.find(port.name);
    if (found == positions.end())
      fail("the model asks for the position of '{}' in '{}', which has no such name",
           nameAskedBy(port), model.dims[port.range.value()].name);
    return found->second;
  }
  const Task &task = *std::ranges::find_if(model.tasks, [&](const Task &one) {
    return function == one.gradient || function == one.update || function == one.evaluate ||
           function == one.predict;
  });
  const TaskOption &option = *std::ranges::find(task.options, port.name, &TaskOption::port);
  double value = option.usual;
  if (auto found = given.find(option.flag); found != given.end())
    value = parseOption(option, found->second);
  else if (auto run = storedOptions.find(task.name);
           run != storedOptions.end() && run->second.contains(option.flag))
    value = parseOption(option, run->second.at(option.flag));
  return option.element == Element::Real ? std::bit_cast<int32_t>(static_cast<float>(value))
                                         : static_cast<int32_t>(value);
}

void Session::findConstantSizes() {
  findSizes(model, Function(), Batch(), Memory(Memory::Mode::Off), constants);
}

void Session::setLearnedSize(DimId dim, int64_t size) {
  if (std::exchange(model.dims[dim].size, size) != size) {
    sizeVersion = ++parameterVersion;
    for (Storage &storage : globals)
      storage.written.areKnown = false;
  }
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
    storage.version = ++parameterVersion;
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
  globals[global].written.areKnown = false;
  return {static_cast<float *>(edit(global).write()), bytesOf(global) / sizeof(float)};
}

void Session::map(int parameter, std::shared_ptr<const void> elements) {
  globals[parameter] = {Mirror(), std::move(elements), ++parameterVersion};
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

void Session::initialize(uint64_t seed) {
  if (model.initialize)
    run(*model.initialize, {.seed = seed});
  initializeAdapter(seed);
}

void Session::initializeAdapter(uint64_t seed) {
  if (model.initializeAdapter)
    run(*model.initializeAdapter, {.seed = seed});
}

bool Session::isPrepared(int function) const {
  int64_t version = calls[function].parameterVersion;
  return version == parameterVersion ||
         (version >= sizeVersion &&
          std::ranges::all_of(model.functions[function].loads,
                              [&](int global) { return globals[global].version <= version; }));
}

const Frame &Session::run(int function, const Moment &moment) {
  Memory none(Memory::Mode::Off);
  return run(function, Batch(), none, moment);
}

int64_t Session::countOutput(int function, int output, const Batch &given, Memory &memory,
                             const Moment &moment) {
  return RunningCall(*this, function, given, memory, moment).countOutput(output);
}

const Frame &Session::run(int function, const Batch &given, Memory &memory, const Moment &moment,
                          CallListener *listener) {
  RunningCall(*this, function, given, memory, moment).run(listener, nullptr);
  return calls[function].frame;
}

void Session::runSteps(int function, const Batch &first, Memory &memory, const Moment &moment,
                       const NextStep &next) {
  RunningCall(*this, function, first, memory, moment).run(nullptr, &next);
}

double Session::countFlops(int function) {
  return executor.countFlops(function, calls[function].frame);
}

Memory &Session::restartMemory(bool carried) {
  restarted.mode = carried ? Memory::Mode::Carried : Memory::Mode::Off;
  restarted.clear();
  return restarted;
}

PagedRows &Session::rowsIn(Memory &memory, int global) const {
  return memory.globals
      .try_emplace(global, model.globals[global].type.stored, rowElementsOf(global),
                   executor.deviceMemory())
      .first->second;
}

int64_t Session::rowElementsOf(int global) const {
  int64_t elements = 1;
  for (DimId dim : std::span(model.globals[global].type.dims).subspan(1))
    elements *= constants.sizes[dim].front();
  return elements;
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
