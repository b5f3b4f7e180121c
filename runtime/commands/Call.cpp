#include "runtime/commands/Commands.h"
#include "runtime/data/JsonExamples.h"
#include "runtime/pictures/Heatmaps.h"
#include "runtime/support/Messages.h"

#include <iterator>
#include <sstream>

namespace weft::runtime {

static void writeGradients(Session &session, const Path &path) {
  const std::vector<Global> &globals = session.manifest().globals;
  std::vector<StoredTensor> tensors;
  for (int gradient : globalsWith(session.manifest(), Global::Role::Gradient))
    tensors.push_back(storedTensorOf(session, gradient, globals[*globals[gradient].of].name));
  writeVersioned(path, std::move(tensors), {});
}

static void draw(const Manifest &manifest, int function, const Frame &frame,
                 const Options &options) {
  std::istringstream words(options.labels);
  std::vector<std::string> labels(std::istream_iterator<std::string>(words), {});
  writeFile(options.svg, drawHeatmaps(manifest, manifest.functions[function], frame, labels));
}

void answerRecords(Session &session, const Options &options, int usual, int last, int batchSize,
                   Memory memory) {
  const Manifest &manifest = session.manifest();
  JsonRecords records(
      {options.data.empty() ? std::vector<std::string>{"-"} : options.data, options.encoding});
  Batch batch;
  std::string line;
  for (Moment moment{.seed = options.seed.value_or(0)}; !records.atEnd();
       moment.firstExample += batch.examples) {
    batch.clear();
    while (batch.examples < batchSize && !records.atEnd())
      addExample(manifest, manifest.functions[usual], records.next(), batch);
    int function = records.atEnd() ? last : usual;
    const Frame &frame = session.run(function, batch, memory, moment);
    if (!options.svg.empty() && moment.firstExample == 0)
      draw(manifest, function, frame, options);
    for (int example = 0; example < batch.examples; ++example) {
      line.clear();
      formatOutputs(manifest.functions[function], frame, example, line);
      emit(line);
    }
  }
}

int runCall(Session &session, const Options &options) {
  const Manifest &manifest = session.manifest();
  const Entry &entry = chooseEntry(manifest, options.name);
  bool wantsGradient = !options.grad.empty();
  if (wantsGradient && !entry.gradient)
    fail<UsageError>("--grad needs an output named 'loss', and '{}' has none", entry.name);
  requireWeights(manifest, options);
  int lastFunction = wantsGradient ? *entry.gradient : entry.function;
  setParameters(session, options, Weights::Use::InPlace, std::array{entry.function, lastFunction});

  answerRecords(session, options, entry.function, lastFunction, options.batch.value_or(1),
                Memory::carriedIf(options.carryMemory));
  if (wantsGradient)
    writeGradients(session, options.grad);
  return 0;
}

} // namespace weft::runtime
