#include "runtime/gpu/GpuEngine.h"

#include "runtime/support/Messages.h"

#include <chrono>

namespace weft::runtime {

/// Micro-batches each have their own memory, and take turns.
constexpr size_t kMostPrecedents = 4;

GpuEngine::GpuEngine(const WeftVariant &variant, Manifest manifest)
    : PlanEngine(variant), manifest(std::move(manifest)),
      growingDims(findGrowingDims(this->manifest)) {}

std::optional<CodeSummary> GpuEngine::describeCode() const {
  CodeSummary summary{.precision = program.precision, .target = variant.cpu};
  if (program.usesLibrary)
    summary.library.emplace();
  try {
    summary.devices = listDevices();
    if (program.usesLibrary)
      summary.library = describeLibrary();
  } catch (const UserError &error) {
    notice("{}", error.what());
  }
  return summary;
}

DeviceMemory *GpuEngine::deviceMemory() {
  if (device)
    return device.get();
  std::vector<std::string> names = listDevices();
  if (chosenDevice.value_or(0) < 0 || chosenDevice.value_or(0) >= std::ssize(names))
    fail("--device {}: this machine has only {} for {}: {}", chosenDevice.value_or(0), names.size(),
         variant.cpu, fmt::join(names, ", "));
  if (!chosenDevice)
    notice("using device 0, {}", names.front());
  device = openDevice(chosenDevice.value_or(0), program);
  return device.get();
}

std::optional<size_t> GpuEngine::peakDeviceBytes() const {
  return device ? device->peakBytes() : 0;
}

GpuEngine::Calls &GpuEngine::calls() {
  if (auto known = functions.find(running); known != functions.end())
    return known->second;
  // It is kept only when whole, since a library's caller may try again after a failure.
  Calls fresh;
  for (int32_t literal : native().literals)
    device->upload(fresh.literals.emplace_back().reserve(*device, sizeof(literal)), &literal,
                   sizeof(literal));
  fresh.inputs.resize(current->inputs.size());
  fresh.outputs.resize(current->outputs.size());
  fresh.slots.resize(native().slots);
  return functions.emplace(running, std::move(fresh)).first->second;
}

size_t GpuEngine::bytesOf(const Port &port) const {
  return elementCount(port.type, *current) * port.type.elementBytes();
}

size_t GpuEngine::bytesOf(NativeFunction::Room room) const {
  return elementsOf(room) * program.types[room.type].elementBytes();
}

void GpuEngine::beginStep() {
  deviceMemory();
  pending.clear();
  for (size_t index = 0; const Port &port : manifest.functions[running].inputs) {
    void *block = calls().inputs[index].reserve(*device, bytesOf(port));
    device->upload(block, current->inputs[index++], bytesOf(port));
  }
  resizeBuffers(native().rooms);
}

void GpuEngine::resizeBuffers(std::span<const NativeFunction::Room> rooms) {
  Calls &own = calls();
  for (size_t index = 0; const Port &port : manifest.functions[running].outputs)
    own.outputs[index++].reserve(*device, bytesOf(port));
  slotBytes.assign(own.slots.size(), 0);
  for (NativeFunction::Room room : rooms)
    slotBytes[room.slot] = std::max(slotBytes[room.slot], bytesOf(room));
  for (size_t slot = 0; slot < slotBytes.size(); ++slot)
    own.slots[slot].reserve(*device, slotBytes[slot]);

  own.table.clear();
  auto add = [&](std::span<DeviceBuffer> group) {
    for (DeviceBuffer &buffer : group)
      own.table.push_back(buffer.reserve(*device, 0));
  };
  add(own.inputs);
  add(own.outputs);
  own.table.insert(own.table.end(), current->loads.begin(), current->loads.end());
  own.table.insert(own.table.end(), current->stores.begin(), current->stores.end());
  add(own.literals);
  add(own.slots);
  own.table.resize(own.table.size() + 2);
}

void GpuEngine::endStep() {
  flush();
  for (size_t index = 0; const Port &port : manifest.functions[running].outputs) {
    device->download(calls().table[current->inputs.size() + index], current->outputs[index],
                     bytesOf(port));
    ++index;
  }
  if (!current->outputsCanWait)
    device->wait();
}

void GpuEngine::read(int32_t buffer, std::span<int32_t> elements) {
  flush();
  device->download(calls().table[buffer], elements.data(), elements.size_bytes());
  device->wait();
}

void GpuEngine::write(int32_t buffer, std::span<const int32_t> elements, int32_t /*source*/) {
  device->upload(calls().table[buffer], elements.data(), elements.size_bytes());
}

void GpuEngine::launch(int index, WeftRoutine routine, const int32_t *operands) {
  pending.push_back({index, routine, operands});
}

bool GpuEngine::advance(int loop) {
  pending.push_back({.launch = loop});
  return PlanEngine::advance(loop);
}

void GpuEngine::flush() {
  if (pending.empty())
    return;
  Calls &own = calls();
  Sequence &sequence = own.sequences[pending.front().operands];
  if (sequence.steps != pending) {
    load(pending);
    sequence.steps = pending;
    sequence.arguments.assign(pending.size(), {});
    sequence.precedents.clear();
    sequence.layout.reset();
  }
  pending.clear();
  describeLayout();
  if (sequence.layout != layout)
    layOut(sequence);
  own.table.end()[-2] = sequence.extentTable.reserve(*device, 0);
  own.table.end()[-1] = own.workspace.reserve(*device, 0);
  enqueueOrReplay(sequence);
}

void GpuEngine::load(std::span<const Step> steps) {
  for (const Step &step : steps)
    if (step.routine && !routines.contains(step.routine))
      routines[step.routine].code = parseRoutine(reinterpret_cast<const char *>(step.routine));
  std::vector<Loaded *> fresh;
  for (auto &[address, routine] : routines)
    if (routine.code.kernel && !routine.kernel)
      fresh.push_back(&routine);
  std::vector<std::exception_ptr> faults(fresh.size());
  ThreadPool(threads).forEach(std::ssize(fresh), [&](int64_t index) {
    try {
      fresh[index]->kernel = device->compile(fresh[index]->code.kernel.value());
    } catch (...) {
      faults[index] = std::current_exception();
    }
  });
  for (const std::exception_ptr &fault : faults)
    if (fault)
      std::rethrow_exception(fault);
}

void GpuEngine::describeLayout() {
  layout.assign(1, current->examples);
  for (const std::vector<int32_t> &sizes : current->sizes)
    layout.insert(layout.end(), sizes.begin(), sizes.end());
  for (Starts own : current->loadStarts)
    layout.insert(layout.end(), own.begin(), own.end());
  for (Starts own : current->storeStarts)
    layout.insert(layout.end(), own.begin(), own.end());
}

/// Does all that depends on the layout alone. A graph holds the arguments, but reads the table of
/// extents as it is then, so it outlives a change of only that.
void GpuEngine::layOut(Sequence &sequence) {
  sequence.layout.reset();
  extentTable.clear();
  int64_t workspace = 0;
  for (size_t index = 0; const Step &step : sequence.steps) {
    Arguments &arguments = sequence.arguments[index++];
    if (!step.routine) {
      PlanEngine::advance(step.launch);
      extentTable.forgetRows();
      continue;
    }
    const Launch &launch = program.launches[step.launch];
    findStarts(launch, step.operands);
    measured = arguments;
    measured.measure(launch, extents, growingDims);
    if (const Loaded &routine = routines.at(step.routine); routine.code.kernel)
      measured.layOut(launch, *routine.code.kernel, *routine.kernel, extents, extentTable, starts);
    if (measured != arguments) {
      arguments = measured;
      sequence.precedents.clear();
    }
    workspace = std::max(workspace, arguments.workspaceElements);
  }
  calls().workspace.reserve(*device, workspace * sizeof(float));
  size_t bytes = extentTable.elements().size_bytes();
  device->upload(sequence.extentTable.reserve(*device, bytes), extentTable.elements().data(),
                 bytes);
  sequence.layout = layout;
}

void GpuEngine::enqueueOrReplay(Sequence &sequence) {
  const std::vector<void *> &table = calls().table;
  std::vector<Precedent> &precedents = sequence.precedents;
  auto precedent = std::ranges::find(precedents, table, &Precedent::table);
  if (precedent == precedents.end() || isProfiling()) {
    if (precedents.size() == kMostPrecedents)
      precedents.erase(precedents.begin());
    precedents.push_back({table, nullptr});
    enqueue(sequence, table);
    return;
  }
  if (!precedent->replay)
    precedent->replay = device->record([this, &sequence, &table] { enqueue(sequence, table); });
  precedent->replay();
}

void GpuEngine::enqueue(Sequence &sequence, std::span<void *const> table) {
  for (size_t index = 0; const Step &step : sequence.steps) {
    Arguments &arguments = sequence.arguments[index++];
    if (!step.routine) {
      PlanEngine::advance(step.launch);
      continue;
    }
    if (!isProfiling()) {
      enqueue(step, arguments, table);
      continue;
    }
    device->wait();
    auto start = std::chrono::steady_clock::now();
    enqueue(step, arguments, table);
    device->wait();
    charge(step.launch,
           std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
}

Multiplication GpuEngine::bind(const LibraryCall &call, const Launch &launch,
                               const Arguments &arguments) const {
  auto matrix = [&](size_t operand, int64_t rowElements) {
    int64_t unit = std::max<int64_t>(program.types[launch.operands[operand].type].panel, 1);
    return Multiplication::Matrix{buffers[operand], divideUp(rowElements, unit) * unit};
  };
  int64_t rows = call.rows.of(arguments.sizes), columns = call.columns.of(arguments.sizes),
          terms = call.terms.of(arguments.sizes);
  return {.rows = rows,
          .columns = columns,
          .terms = terms,
          .tallHasTermsInner = call.tall.termsInner,
          .wideHasTermsInner = call.wide.termsInner,
          .resultIsBf16 = program.types[launch.operands.back().type].stored == StoredType::Bf16,
          .tall = matrix(call.tall.operand, call.tall.termsInner ? terms : rows),
          .wide = matrix(call.wide.operand, call.wide.termsInner ? terms : columns),
          .result = matrix(buffers.size() - 1, columns)};
}

void GpuEngine::enqueue(const Step &step, Arguments &arguments, std::span<void *const> table) {
  const Launch &launch = program.launches[step.launch];
  const Loaded &routine = routines.at(step.routine);
  buffers.clear();
  for (size_t index = 0; index < launch.operands.size(); ++index) {
    buffers.push_back(table[step.operands[index]]);
    if (arguments.cleared[index] > 0)
      device->clear(buffers.back(), arguments.cleared[index]);
  }
  if (const std::optional<LibraryCall> &call = routine.code.library) {
    Multiplication product = bind(*call, launch, arguments);
    if (std::min({product.rows, product.columns, product.terms}) > 0)
      device->multiply(product);
    else if (int64_t bytes = extents.bytes(launch.operands.back()); bytes > 0)
      device->clear(product.result.block, bytes);
  } else if (arguments.blocks > 0) {
    buffers.insert(buffers.end(), table.end() - 2, table.end());
    routine.kernel->launch(arguments.blocks, buffers, arguments.scalars);
  }
}

} // namespace weft::runtime
