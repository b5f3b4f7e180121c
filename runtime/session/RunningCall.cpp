#include "runtime/session/RunningCall.h"

#include "runtime/session/Sizes.h"
#include "runtime/support/Random.h"

#include <algorithm>
#include <bit>

namespace weft::runtime {
namespace {

/// Ends a call that ran only to learn a size.
struct SizeIsKnown : std::exception {};

int32_t suppliedValue(Port::Source source, const Moment &moment, int row) {
  if (!moment.own.empty()) {
    const OwnMoment &own = *moment.own[row];
    return suppliedValue(source, {.seed = own.seed, .step = own.step, .firstExample = own.example},
                         0);
  }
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

} // namespace

Session::RunningCall::RunningCall(Session &session, int function, const Batch &batch,
                                  Memory &memory, const Moment &moment)
    : session(session), model(session.model), function(function),
      signature(model.functions[function]), call(session.calls[function]), frame(call.frame),
      batch(&batch), memory(memory), moment(moment) {}

void Session::RunningCall::run(CallListener *listener, const NextStep *nextOfLoop) {
  next = nextOfLoop;
  session.checkLearnedSizes(signature);
  frame.outputsCanWait = moment.outputsCanWait && !signature.loops;
  frame.listener = listener;
  frame.owner = this;
  beginStep();
  session.executor.run(function, frame);
  if (!signature.loops)
    endStep();
}

int64_t Session::RunningCall::countOutput(int output) {
  counted = &signature.outputs[output].type;
  awaitedSubsets = std::ranges::count_if(
      signature.subsets, [&](const Subset &subset) { return subset.sizes(*counted); });
  if (awaitedSubsets == 0) {
    findSizes(model, signature, *batch, memory, frame);
    return elementCount(*counted, frame);
  }
  try {
    run(nullptr, nullptr);
  } catch (const SizeIsKnown &) {
    return elementCount(*counted, frame);
  }
  throw std::logic_error("a call ended before its subsets had sizes");
}

void Session::RunningCall::setSizes(DimId dim, std::span<const int32_t> sizes) {
  const Subset &subset = signature.subsetOf(dim);
  setSubsetSizes(model, subset, sizes, *batch, memory, frame);
  if (counted && subset.sizes(*counted) && --awaitedSubsets == 0)
    throw SizeIsKnown();
  for (size_t index = 0; index < signature.outputs.size(); ++index)
    if (subset.sizes(signature.outputs[index].type))
      bindOutput(index);
  for (size_t index = 0; index < signature.stores.size(); ++index)
    if (subset.sizes(signature.stores[index].type))
      bindStore(index);
  // A memory that grows may get another address.
  if (std::ranges::any_of(signature.stores,
                          [&](const Store &store) { return subset.sizes(store.type); }))
    bindLoads();
}

bool Session::RunningCall::nextStep(int until, std::span<const Feed> feeds) {
  endStep();
  batch = next ? (*next)(frame, until, feeds, moment) : nullptr;
  if (batch)
    beginStep();
  return batch != nullptr;
}

void Session::RunningCall::beginStep() {
  findSizes(model, signature, *batch, memory, frame);
  if (session.screen)
    session.screen(signature, frame);
  for (DimId id = 0; id < std::ssize(model.dims); ++id) {
    if (int32_t size = frame.sizes[id].front();
        grows(model, model.dims[id]) && size != model.dims[id].size)
      session.setLearnedSize(id, size);
  }
  bindInputs();
  frame.outputs.resize(signature.outputs.size());
  for (size_t index = 0; index < signature.outputs.size(); ++index)
    bindOutput(index);
  if (signature.prepare && !session.isPrepared(*signature.prepare))
    session.run(*signature.prepare, moment);
  // Stores come first: one moves a mapped parameter or a memory, and its load must follow it.
  frame.stores.resize(signature.stores.size());
  frame.storeStarts.assign(signature.stores.size(), {});
  frame.storeRows.resize(signature.stores.size());
  for (size_t index = 0; index < signature.stores.size(); ++index)
    bindStore(index);
  bindLoads();
}

void Session::RunningCall::endStep() {
  call.parameterVersion = session.parameterVersion;
  if (memory.mode != Memory::Mode::Carried)
    return;
  for (const auto &[global, type] : signature.stores)
    if (session.isMemory(global))
      session.rowsIn(memory, global)
          .append(frame.sizes[type.dims.front()], frame.sizes[rowsAfterCall(model, global)]);
}

void Session::RunningCall::bindInputs() {
  frame.inputs.clear();
  for (size_t index = 0; const Port &port : signature.inputs) {
    size_t bytes = checkedBytes(port.name, port.type, frame);
    auto *elements = static_cast<int32_t *>(call.inputs[index++].reserve(bytes));
    if (port.source == Port::Source::Caller)
      std::copy_n(batch->fields.at(port.name).elements().begin(), bytes / sizeof(int32_t),
                  elements);
    else
      for (int example = 0; example < (port.type.batched ? frame.examples : 1); ++example)
        elements[example] =
            port.source == Port::Source::Option || port.source == Port::Source::Position
                ? session.settingOf(function, port,
                                    moment.own.empty() ? session.givenOptions
                                                       : moment.own[example]->options)
                : suppliedValue(port.source, moment, example);
    frame.inputs.push_back(elements);
  }
}

void Session::RunningCall::bindOutput(size_t index) {
  const Port &port = signature.outputs[index];
  frame.outputs[index] = call.outputs[index].reserve(checkedBytes(port.name, port.type, frame));
}

bool Session::RunningCall::isPaged(int global) const {
  return session.isMemory(global) && memory.mode != Memory::Mode::Off;
}

WrittenRows *Session::RunningCall::writtenRowsOf(int global) const {
  WrittenRows &written = session.globals[global].written;
  // A listener adds the gradients of other ranks.
  written.areKnown &= !frame.listener;
  return model.globals[global].role == Global::Role::Gradient && !frame.listener ? &written
                                                                                 : nullptr;
}

void Session::RunningCall::bindStore(size_t index) {
  const auto &[global, type] = signature.stores[index];
  frame.storeRows[index] = writtenRowsOf(global);
  if (!isPaged(global)) {
    frame.stores[index] = session.edit(global).lendToWrite(session.executor.deviceMemory());
    return;
  }
  checkedBytes(model.globals[global].name, type, frame);
  PagedRows &rows = session.rowsIn(memory, global);
  rows.makeRoom(frame.examples, frame.sizes[type.dims.front()]);
  frame.stores[index] = rows.address();
  frame.storeStarts[index] = rows.ends();
}

void Session::RunningCall::bindLoads() {
  DeviceMemory *device = session.executor.deviceMemory();
  frame.loads.clear();
  frame.mapped.clear();
  frame.loadRows.clear();
  frame.loadStarts.assign(signature.loads.size(), {});
  for (int global : signature.loads) {
    Storage &storage = session.globals[global];
    frame.loadRows.push_back(writtenRowsOf(global));
    frame.mapped.push_back(storage.mapping != nullptr);
    if (storage.mapping) {
      frame.loads.push_back(const_cast<void *>(storage.mapping.get()));
    } else if (!isPaged(global)) {
      frame.loads.push_back(storage.elements.resize(session.bytesOf(global)).lendToRead(device));
    } else {
      checkedBytes(model.globals[global].name, model.globals[global].type, frame);
      PagedRows &rows = session.rowsIn(memory, global);
      if (std::ranges::count(signature.stores, global, &Store::global) == 0)
        rows.makeRoom(frame.examples);
      frame.loadStarts[frame.loads.size()] = rows.starts();
      frame.loads.push_back(rows.address());
    }
  }
}

} // namespace weft::runtime
