#include "runtime/commands/Commands.h"
#include "runtime/io/JsonExamples.h"
#include "runtime/pictures/Heatmaps.h"
#include "runtime/predict/Input.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/OutputKinds.h"

#include <bit>
#include <cmath>
#include <iterator>
#include <set>
#include <sstream>

namespace weft::runtime {

static void saveGradients(Session &session, const Path &path) {
  const std::vector<Global> &globals = session.manifest().globals;
  std::vector<StoredTensor> tensors;
  for (int gradient : globalsWith(session.manifest(), Global::Role::Gradient))
    tensors.push_back(storedTensorOf(session, gradient, globals[*globals[gradient].of].name));
  writeGradients(path, std::move(tensors));
}

static void draw(const Manifest &manifest, int function, const Frame &frame,
                 const Options &options) {
  std::istringstream words(options.labels);
  std::vector<std::string> labels(std::istream_iterator<std::string>(words), {});
  writeOutput(options.svg, pictureOutput(),
              drawHeatmaps(manifest, manifest.functions[function], frame, labels));
}

namespace {

/// Runs a function on JSON examples, in full batches unless more of them have to be waited for.
class Answerer {
public:
  Answerer(Session &session, const Options &options, int usual, int batchSize, Memory memory)
      : session(session), manifest(session.manifest()), options(options), usual(usual),
        batchSize(batchSize), moment{.seed = options.seed.value_or(0)},
        predicts(std::ranges::count(manifest.tasks, usual, &Task::predict) > 0) {
    memories.push_back(std::move(memory));
  }

  void answerAll() {
    TextSource source = inputOf(options, [this] { answer(usual); });
    // A batch's rows carry their memories together, so lines that come one by one need one each.
    if (memories.front().mode == Memory::Mode::Carried && !isStored(source) &&
        !globalsWith(manifest, Global::Role::Memory).empty())
      rows = std::exchange(batchSize, 1);
    for (JsonRecords records(source); !records.atEnd();) {
      addExample(manifest, manifest.functions[usual], records.next(), batch);
      if (batch.examples == batchSize)
        answer(usual);
    }
    answer(usual);
  }

  /// The last batch goes to `last`, and so does any that may turn out to be the last.
  void answerEndingWith(int last) {
    for (JsonRecords records(inputOf(options, [] {})); !records.atEnd();) {
      while (batch.examples < batchSize && !records.atEnd())
        addExample(manifest, manifest.functions[usual], records.next(), batch);
      answer(records.pauses() || records.atEnd() ? last : usual);
    }
  }

private:
  static bool isStored(const TextSource &source) {
    return std::ranges::all_of(source.files(), [](const std::string &file) {
      std::error_code missing;
      return is_regular_file(Path(file == "-" ? "/dev/stdin" : file), missing);
    });
  }

  void answer(int function) {
    if (batch.examples == 0)
      return;
    int64_t row = moment.firstExample % rows;
    if (row == std::ssize(memories))
      memories.emplace_back(Memory::Mode::Carried);
    const Function &signature = manifest.functions[function];
    const Frame &frame = session.run(function, batch, memories[row], moment);
    if (predicts)
      expectFinitePredictions(signature, frame, batch);
    if (!options.svg.empty() && moment.firstExample == 0)
      draw(manifest, function, frame, options);
    for (int example = 0; example < batch.examples; ++example) {
      noticeNotFinite(signature, frame, example);
      line.clear();
      formatOutputs(signature, frame, example, line);
      emit(line);
    }
    moment.firstExample += batch.examples;
    batch.clear();
  }

  void noticeNotFinite(const Function &function, const Frame &frame, int example) {
    auto isFinite = [](int32_t bits) { return std::isfinite(std::bit_cast<float>(bits)); };
    for (int output = 0; output < std::ssize(function.outputs); ++output)
      if (const Port &port = function.outputs[output];
          port.type.element == Element::Real && !isInternal(port.name) &&
          !std::ranges::all_of(outputOf(function, frame, output, example), isFinite) &&
          noticed.insert(port.name).second)
        notice("{}: '{}' holds a NaN or an infinity, which is written as null",
               batch.describe(example), port.name);
  }

  Session &session;
  const Manifest &manifest;
  const Options &options;
  int usual, batchSize;
  Moment moment;
  bool predicts;
  /// Line `i` has the memory `i % rows`.
  int rows = 1;
  std::vector<Memory> memories;
  Batch batch;
  std::string line;
  std::set<std::string> noticed;
};

} // namespace

void answerRecords(Session &session, const Options &options, int usual, int last, int batchSize,
                   Memory memory) {
  Answerer answerer(session, options, usual, batchSize, std::move(memory));
  if (last == usual)
    answerer.answerAll();
  else
    answerer.answerEndingWith(last);
}

int runCall(Session &session, const Options &options) {
  const Manifest &manifest = session.manifest();
  const Entry &entry = chooseEntry(manifest, options.name);
  bool wantsGradient = !options.grad.empty();
  if (wantsGradient && !entry.gradient &&
      std::ranges::count(manifest.functions[entry.function].outputs, "loss", &Port::name) > 0)
    fail<UsageError>("--grad: this program was built for quantised weights, which have no "
                     "gradients; build it for those that they were made from");
  if (wantsGradient && !entry.gradient)
    fail<UsageError>("--grad needs an output named 'loss', and '{}' has none", entry.name);
  requireWeights(manifest, options);
  if (wantsGradient)
    claimGradients(options.grad);
  if (!options.svg.empty())
    claimOutput(options.svg, pictureOutput());
  int lastFunction = wantsGradient ? *entry.gradient : entry.function;
  setParameters(session, options, Weights::Use::InPlace, std::array{entry.function, lastFunction});

  answerRecords(session, options, entry.function, lastFunction, options.batch.value_or(1),
                Memory::carriedIf(options.carryMemory));
  if (wantsGradient)
    saveGradients(session, options.grad);
  return 0;
}

} // namespace weft::runtime
