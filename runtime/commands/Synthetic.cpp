#include "runtime/commands/Synthetic.h"

#include "runtime/session/Sizes.h"
#include "runtime/support/Messages.h"

#include <bit>

namespace weft::runtime {

static float randomReal(Random &random) { return static_cast<float>(2 * random.unit() - 1); }

/// The sizes of a call whose examples all have `sizes`.
static Frame frameWith(Manifest manifest, const TypicalSizes &sizes, int examples) {
  for (auto [dim, size] : sizes) {
    manifest.dims[dim].kind = Dim::Kind::Fixed;
    manifest.dims[dim].size = size;
  }
  Frame frame;
  findSizes(manifest, Function(), {examples, {}, {}}, Memory(Memory::Mode::Held), frame);
  return frame;
}

void fillMemory(const Session &session, const TypicalSizes &sizes, int examples, Memory &memory,
                Random &random) {
  const Manifest &manifest = session.manifest();
  Frame frame = frameWith(manifest, sizes, examples);
  for (int id : globalsWith(manifest, Global::Role::Memory)) {
    const Global &global = manifest.globals[id];
    std::vector<float> elements(checkedBytes(global.name, global.type, frame) /
                                global.type.elementBytes());
    std::ranges::generate(elements, [&] { return randomReal(random); });
    session.rowsIn(memory, id).assign(frame.sizes[global.type.dims.front()], elements);
  }
}

static int32_t randomElement(const Port &port, const Frame &frame, Random &random) {
  if (port.type.element == Element::Real)
    return std::bit_cast<int32_t>(randomReal(random));
  return static_cast<int32_t>(random.below(port.range ? frame.sizes[*port.range].front() : 2));
}

Batch syntheticBatch(const Manifest &manifest, const Function &function, const TypicalSizes &sizes,
                     int examples, Random &random) {
  Frame frame = frameWith(manifest, sizes, examples);
  Batch batch{examples, {}, {}};
  for (const Port &port : function.inputs) {
    if (port.source != Port::Source::Caller)
      continue;
    checkedBytes(port.name, port.type, frame);
    std::vector<int32_t> shape;
    for (DimId dim : port.type.dims) {
      if (isFree(manifest.dims[dim]) && !sizes.contains(dim))
        fail<UsageError>("input '{}' runs over '{}'; give --size {}=N", port.name,
                         manifest.dims[dim].name, manifest.dims[dim].name);
      shape.push_back(frame.sizes[dim].front());
    }
    for (int example = 0; example < examples; ++example)
      for (int32_t &element : batch.fields[port.name].add(shape))
        element = randomElement(port, frame, random);
  }
  return batch;
}

} // namespace weft::runtime
