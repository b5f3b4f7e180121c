#include "runtime/gpu/GpuEngine.h"

#include "runtime/support/Messages.h"

#include <chrono>

namespace weft::runtime {

/// A memory has two buffers, which calls use in turn.
constexpr size_t kMostPrecedents = 4;

GpuEngine::GpuEngine(const WeftVariant &variant, Manifest manifest)
    : PlanEngine(variant), variant(variant), manifest(std::move(manifest)) {}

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

void GpuEngine::launch(int index, WeftRoutine routine, const int32_t *operands) {
  auto [entry, isNew] = routines.try_emplace(routine);
  if (isNew)
    entry->second.code = parseRoutine(reinterpret_cast<const char *>(routine));
  loading->steps.push_back(
      {index, &entry->second, {operands, program.launches[index].operands.size()}});
}

void GpuEngine::compileNewRoutines() {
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

void GpuEngine::load(int function) {
  // It is kept only when whole, since a library's caller may try again after a failure.
  Calls calls;
  loading = &calls;
  variant.run(static_cast<PlanEngine *>(this), function);
  loading = nullptr;
  compileNewRoutines();
  for (int32_t literal : program.functions[function].literals)
    device->upload(calls.literals.emplace_back().reserve(*device, sizeof(literal)), &literal,
                   sizeof(literal));
  calls.inputs.resize(manifest.functions[function].inputs.size());
  calls.outputs.resize(manifest.functions[function].outputs.size());
  calls.slots.resize(program.functions[function].slots.size());
  functions.emplace(function, std::move(calls));
}

size_t GpuEngine::bytesOf(NativeFunction::Room room) const {
  return elementsOf(room) * program.types[room.type].elementBytes();
}

/// Does all that depends on the sizes alone.
void GpuEngine::resize(int function, const Frame &frame) {
  Calls &calls = functions[function];
  calls.precedents.clear();
  calls.sizes.reset();
  for (size_t index = 0; const auto &slot : program.functions[function].slots) {
    size_t bytes = 0;
    for (NativeFunction::Room room : slot)
      bytes = std::max(bytes, bytesOf(room));
    calls.slots[index++].reserve(*device, bytes);
  }
  extentTable.clear();
  int64_t workspace = 0;
  for (const Step &step : calls.steps) {
    const Launch &launch = program.launches[step.launch];
    Arguments &arguments = calls.arguments[step.launch];
    arguments.measure(launch, extents);
    if (const std::optional<KernelCode> &code = step.routine->code.kernel)
      arguments.layOut(launch, *code, *step.routine->kernel, extents, extentTable);
    workspace = std::max(workspace, arguments.workspaceElements);
  }
  calls.workspace.reserve(*device, workspace * kElementBytes);
  size_t bytes = extentTable.elements().size_bytes();
  device->upload(calls.extentTable.reserve(*device, bytes), extentTable.elements().data(), bytes);
  calls.sizes = frame.sizes;
}

void GpuEngine::run(int function, const Frame &frame) {
  deviceMemory();
  if (!functions.contains(function))
    load(function);
  Calls &calls = functions[function];
  extents.measure(program.types, frame);
  if (calls.sizes != frame.sizes)
    resize(function, frame);

  const Function &signature = manifest.functions[function];
  auto bytesOfPort = [&](const Port &port) {
    return elementCount(port.type, frame) * kElementBytes;
  };
  std::vector<void *> &table = calls.table;
  table.clear();
  for (size_t index = 0; const Port &port : signature.inputs) {
    table.push_back(calls.inputs[index].reserve(*device, bytesOfPort(port)));
    device->upload(table.back(), frame.inputs[index++], bytesOfPort(port));
  }
  for (size_t index = 0; const Port &port : signature.outputs)
    table.push_back(calls.outputs[index++].reserve(*device, bytesOfPort(port)));
  table.insert(table.end(), frame.loads.begin(), frame.loads.end());
  table.insert(table.end(), frame.stores.begin(), frame.stores.end());
  for (std::span<DeviceBuffer> group :
       {std::span(calls.literals), std::span(calls.slots), std::span(&calls.extentTable, 1),
        std::span(&calls.workspace, 1)})
    for (DeviceBuffer &buffer : group)
      table.push_back(buffer.reserve(*device, 0));

  enqueueOrReplay(calls);
  for (size_t index = 0; index < signature.outputs.size(); ++index)
    device->download(table[signature.inputs.size() + index], frame.outputs[index],
                     bytesOfPort(signature.outputs[index]));
  if (!frame.outputsCanWait)
    device->wait();
}

void GpuEngine::enqueueOrReplay(Calls &calls) {
  auto precedent = std::ranges::find(calls.precedents, calls.table, &Precedent::table);
  if (precedent == calls.precedents.end() || isProfiling()) {
    if (calls.precedents.size() == kMostPrecedents)
      calls.precedents.erase(calls.precedents.begin());
    calls.precedents.push_back({calls.table, nullptr});
    enqueue(calls);
    return;
  }
  if (!precedent->replay)
    precedent->replay = device->record([this, &calls] { enqueue(calls); });
  precedent->replay();
}

void GpuEngine::enqueue(Calls &calls) {
  for (const Step &step : calls.steps) {
    if (!isProfiling()) {
      enqueue(calls, step);
      continue;
    }
    device->wait();
    auto start = std::chrono::steady_clock::now();
    enqueue(calls, step);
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
          .tall = matrix(call.tall.operand, call.tall.termsInner ? terms : rows),
          .wide = matrix(call.wide.operand, call.wide.termsInner ? terms : columns),
          .result = matrix(buffers.size() - 1, columns)};
}

void GpuEngine::enqueue(Calls &calls, const Step &step) {
  const Launch &launch = program.launches[step.launch];
  Arguments &arguments = calls.arguments[step.launch];
  auto clear = [&](void *block, NativeFunction::Room room) {
    if (size_t bytes = bytesOf(room); bytes > 0)
      device->clear(block, bytes);
  };
  buffers.clear();
  for (size_t index = 0; const Launch::Operand &operand : launch.operands) {
    buffers.push_back(calls.table[step.operands[index++]]);
    if (operand.startsAsZeros())
      clear(buffers.back(), {operand.type, operand.inParts ? launch.parts : 1});
  }
  if (const std::optional<LibraryCall> &call = step.routine->code.library) {
    Multiplication product = bind(*call, launch, arguments);
    if (std::min({product.rows, product.columns, product.terms}) > 0)
      device->multiply(product);
    else
      clear(product.result.block, {launch.operands.back().type});
  } else if (arguments.blocks > 0) {
    buffers.insert(buffers.end(), calls.table.end() - 2, calls.table.end());
    step.routine->kernel->launch(arguments.blocks, buffers, arguments.scalars);
  }
}

} // namespace weft::runtime
