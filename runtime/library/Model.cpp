#include "runtime/library/Model.h"

#include "runtime/commands/CommandLine.h"
#include "runtime/commands/Description.h"
#include "runtime/data/CommonOptions.h"
#include "runtime/session/Outputs.h"
#include "runtime/session/Selection.h"
#include "runtime/support/Json.h"
#include "runtime/support/Machine.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Finite.h"
#include "runtime/weights/OutputKinds.h"

#include <cmath>

namespace weft::runtime {

static LinkedModel openEngine(const weft_options &options) {
  if (options.threads < 0 || options.threads > kMaxThreads)
    fail<UsageError>("threads: expected a number from 0 to {}, found {}", kMaxThreads,
                     options.threads);
  LinkedModel linked = openLinkedModel();
  linked.engine->setThreads(options.threads > 0 ? options.threads : availableThreads());
  if (options.device != 0 || linked.engine->describeCode()->target != "cpu")
    linked.engine->setDevice(options.device);
  return linked;
}

static void expectWide(const Global &parameter, std::string_view done) {
  if (parameter.type.stored != StoredType::Word)
    fail<UsageError>("'{}' is stored as {}, and cannot be {}; use the weights that these were made "
                     "from, and give the result to 'weft quantize'",
                     parameter.name, nameOf(parameter.type.stored), done);
}

Model::Model(const weft_options &options)
    : linked(openEngine(options)),
      session(parseManifest(parseJson(linked.manifest, "the manifest")), *linked.engine),
      seed(options.seed), memory(Memory::carriedIf(options.carry_memory != 0)),
      threads(options.threads > 0 ? options.threads : availableThreads()) {
  if (options.weights) {
    Weights weights(options.weights);
    weights.load(session, Weights::Use::InPlace, allFunctions(manifest), seed);
    storedOptions = weights.options();
    session.setStoredOptions(storedOptions);
    lexicon = {StoredTokenizer::readIn(options.weights),
               std::make_shared<Vocabularies>(weights.vocabularies())};
  } else if (readsQuantized(manifest)) {
    fail<UsageError>("give weights; a library for quantised weights cannot draw its own");
  } else {
    session.initialize(seed);
  }
  description = describeModel(session).dump();
}

void Model::run(int function, std::span<const DLTensor> inputs,
                std::span<DLManagedTensor *> outputs) {
  const Function &signature = manifest.functions[function];
  Groups groups(signature, inputs, batch);
  if (size_t expected = groups.count() * signature.outputs.size(); expected != outputs.size())
    fail<UsageError>("this call of '{}' gives {} tensors, and there is room for {}", signature.name,
                     expected, outputs.size());
  std::vector<OwnedTensor> results =
      groups.collect(session.run(function, batch, memory, {.seed = seed}));
  std::ranges::transform(results, outputs.begin(),
                         [](OwnedTensor &result) { return result.release(); });
}

void Model::call(const std::string &entry, std::span<const DLTensor> inputs,
                 std::span<DLManagedTensor *> outputs) {
  run(chooseEntry(manifest, entry).function, inputs, outputs);
}

void Model::backward(const std::string &entry, std::span<const DLTensor> inputs,
                     std::span<DLManagedTensor *> gradients) {
  const Entry &chosen = chooseEntry(manifest, entry);
  if (!chosen.backward)
    fail<UsageError>("'{}' has no backward pass; build the library with --backward", chosen.name);
  if (memory.mode == Memory::Mode::Carried)
    fail<UsageError>("a backward pass repeats its call, so the handle must not carry memory");
  run(*chosen.backward, inputs, gradients);
  differentiated = chosen.backward;
}

float Model::step(const std::string &name, int plannedSteps, std::span<const DLTensor> inputs) {
  const Task &task = chooseTask(manifest, name);
  expectTraining(task);
  if (stepsTaken >= plannedSteps)
    fail<UsageError>("this would be step {} of {} planned", stepsTaken + 1, plannedSteps);
  const Function &function = manifest.functions[task.gradient];
  Groups groups(function, inputs, batch);
  // The update reads every gradient, and this task's function stores only those that it reaches.
  if (differentiated && differentiated != task.gradient)
    for (const Store &store : manifest.functions[*differentiated].stores)
      if (manifest.globals[store.global].role == Global::Role::Gradient)
        std::ranges::fill(session.write(store.global), 0.0F);

  Moment moment{.seed = seed, .step = stepsTaken, .steps = plannedSteps};
  Memory &carried =
      trainingMemories.try_emplace(task.name, Memory::carriedIf(task.carryMemory)).first->second;
  Mean loss;
  loss.add(function, session.run(task.gradient, batch, carried, moment),
           findOutput(function, "loss"));
  differentiated = task.gradient;
  if (!std::isfinite(loss.sum))
    fail("step {}: 'loss' is not finite; the parameters are as they were", stepsTaken + 1);
  const Frame &frame = session.run(task.update, moment);
  ++stepsTaken;
  const Function &update = manifest.functions[task.update];
  for (int output = 0; output < std::ssize(update.outputs); ++output) {
    Mean figure;
    figure.add(update, frame, output);
    if (!std::isfinite(figure.sum))
      fail("step {}: '{}' is not finite, and has spoiled the parameters", stepsTaken,
           update.outputs[output].name);
  }
  return static_cast<float>(loss.value());
}

int Model::findParameter(const std::string &name) const {
  for (int id : globalsWith(manifest, Global::Role::Parameter))
    if (manifest.globals[id].name == name && !isBalance(name))
      return id;
  fail<UsageError>("there is no parameter named '{}'", printable(name));
}

OwnedTensor Model::getParameter(const std::string &name) {
  int id = findParameter(name);
  if (manifest.globals[id].type.stored != StoredType::Word)
    return makeTensor(Element::Real, session.shapeOf(id), readReals(session, id).data());
  return makeTensor(Element::Real, session.shapeOf(id), session.read(id).data());
}

void Model::setParameter(const std::string &name, const DLTensor &value) {
  int id = findParameter(name);
  expectWide(manifest.globals[id], "set");
  GivenTensor given(value, Element::Real, formatted("the value for '{}'", name));
  if (Shape shape(given.shape().begin(), given.shape().end()); shape != session.shapeOf(id))
    fail("'{}' has shape {}, and the value for it has {}", name, formatShape(session.shapeOf(id)),
         formatShape(shape));
  std::vector<float> values(elementCount(session.shapeOf(id)));
  given.copyTo(values.data());
  if (!areFinite(values.data(), values.size()))
    fail("the value for '{}' is not finite: it holds a NaN or an infinity", name);
  std::ranges::copy(values, session.write(id).begin());
}

OwnedTensor Model::getGradient(const std::string &name) {
  int id = findParameter(name);
  if (!differentiated)
    fail<UsageError>("there are no gradients before a backward pass or a step");
  for (const Store &store : manifest.functions[*differentiated].stores)
    if (const Global &global = manifest.globals[store.global];
        global.role == Global::Role::Gradient && global.of == id)
      return makeTensor(Element::Real, session.shapeOf(id), session.read(store.global).data());
  std::vector<float> zeros(std::max<size_t>(session.read(id).size(), 1));
  return makeTensor(Element::Real, session.shapeOf(id), zeros.data());
}

/// Only an earlier save of this model is replaced.
void Model::checkFolder(const Path &folder) const {
  constexpr const char *kSaved = "a file that saving this model wrote";
  Metadata earlier;
  if (exists(folder / kConfigFile))
    if (Config config = Config::read(folder / kConfigFile); config.model != manifest.model)
      fail("{}: holds weights of '{}'; choose another folder", folder.string(), config.model);
  checkOutput(folder / kWeightsFile, tensorsOutput(kSaved, [&](Metadata metadata) {
                if (metadata.contains("step"))
                  fail("{}: holds a training run, which could not resume; choose another folder",
                       folder.string());
                earlier = metadata;
                return metadata["format"] == "weft" && !metadata.contains("imported") &&
                       !metadata.contains("quantized") && !metadata.contains("gradients");
              }));
  checkOutput(folder / kConfigFile,
              earlier.empty() ? unrecognised(kSaved) : jsonOutput(kSaved, "settings"));
  checkOutput(folder / kVocabulariesFile,
              earlier.empty() ? unrecognised(kSaved) : jsonOutput(kSaved, "dims"));
  lexicon.checkTokenizerIn(folder, earlier);
}

void Model::save(const Path &folder) {
  std::vector<StoredTensor> tensors;
  for (int id : globalsWith(manifest, Global::Role::Parameter)) {
    const std::string &name = manifest.globals[id].name;
    expectWide(manifest.globals[id], "saved");
    if (!session.isFinite(id))
      fail("'{}' is not finite; nothing was saved", name);
    tensors.push_back(storedTensorOf(session, id, name));
  }
  checkFolder(folder);
  createFolder(folder);
  // The weights come first, since they vouch for the other files.
  Metadata metadata = lexicon.checksums();
  metadata["saved"] = "weft";
  writeVersioned(folder / kWeightsFile, std::move(tensors), std::move(metadata));
  Config config = Config::of(manifest, {});
  config.options = storedOptions;
  config.write(folder / kConfigFile);
  lexicon.saveIn(folder);
}

std::string Model::predict(std::vector<std::string> words, std::string_view input) {
  if (!tokenizer && lexicon.tokenizer)
    tokenizer = std::make_shared<Tokenizer>(lexicon.tokenizer->files(), "the weights' tokenizer");
  auto vocabularies =
      lexicon.vocabularies ? lexicon.vocabularies : std::make_shared<const Vocabularies>();
  return predictInProcess(session, std::move(words), input, {tokenizer, vocabularies}, threads);
}

void Model::forget() {
  memory.clear();
  trainingMemories.clear();
}

} // namespace weft::runtime
