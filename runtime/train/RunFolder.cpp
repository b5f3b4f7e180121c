#include "runtime/train/RunFolder.h"

#include "runtime/support/Messages.h"
#include "runtime/weights/Origin.h"
#include "runtime/weights/OutputKinds.h"

#include <charconv>
#include <cstring>
#include <fcntl.h>
#include <numeric>
#include <sys/file.h>

namespace weft::runtime {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kLatestPrefix = "latest/";

File lockFolder(const Path &path) {
  createFolder(path);
  File folder(path, O_RDONLY | O_DIRECTORY);
  if (flock(folder.descriptor(), LOCK_EX | LOCK_NB) == 0)
    return folder;
  if (errno == EWOULDBLOCK)
    fail("{}: another run is using this folder", path.string());
  failSystem(path.string(), "lock");
}

int64_t countIn(Metadata metadata, const std::string &key, const Path &path) {
  const std::string &text = metadata[key];
  int64_t count = -1;
  std::from_chars(text.data(), text.data() + text.size(), count);
  if (count < 0)
    fail("{}: its metadata has no valid '{}'", path.string(), key);
  return count;
}

double realIn(Metadata metadata, const std::string &key, const Path &path) {
  const std::string &text = metadata[key];
  double real = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), real).ec != std::errc())
    fail("{}: its metadata has no valid '{}'", path.string(), key);
  return real;
}

Metadata describe(const Standing &standing) {
  return {{"best_step", std::to_string(standing.bestStep)},
          {"best_score", formatted("{}", standing.bestScore)},
          {"best_loss", formatted("{}", standing.bestLoss)},
          {"stalls", std::to_string(standing.stalls)},
          {"plateaus", std::to_string(standing.plateaus)}};
}

Standing standingIn(const Metadata &metadata, const Path &path) {
  if (!metadata.contains("contest"))
    return {};
  return {countIn(metadata, "best_step", path), realIn(metadata, "best_score", path),
          realIn(metadata, "best_loss", path), countIn(metadata, "stalls", path),
          countIn(metadata, "plateaus", path)};
}

Metadata describe(const RunIdentity &identity) {
  return {{"task", identity.task},
          {"seed", std::to_string(identity.seed)},
          {"batch", std::to_string(identity.batch)},
          {"data", formatted("{:016x}", identity.data)}};
}

std::string rowsName(const Global &memory) { return "rows/" + memory.name; }

/// A memory is stored with the rows of all examples end to end.
Shape memoryShape(const Session &session, int global, const std::vector<int32_t> &rows) {
  Shape shape = session.shapeOf(global);
  shape.front() = std::accumulate(rows.begin(), rows.end(), int64_t{0});
  return shape;
}

const StoredTensor &expectTensor(const Safetensors &state, const std::string &name,
                                 const Shape &shape) {
  const StoredTensor *tensor = state.find(name);
  if (!tensor || tensor->shape != shape)
    fail("{}: has no tensor '{}' of shape {}; it belongs to another model or optimiser",
         state.path().string(), name, formatShape(shape));
  return *tensor;
}

void restoreMemory(const Safetensors &state, const Session &session, int global,
                   PackedMemory &memory) {
  const Global &declared = session.manifest().globals[global];
  const StoredTensor *rows = state.find(rowsName(declared));
  if (!rows || rows->bytes.empty())
    return;
  PackedRows &slot = memory[global];
  slot.rows.resize(rows->bytes.size() / sizeof(int32_t));
  std::memcpy(slot.rows.data(), rows->bytes.data(), slot.rows.size() * sizeof(int32_t));
  if (rows->dtype != "I32" || std::ranges::any_of(slot.rows, [](int32_t n) { return n < 0; }))
    fail("{}: '{}' does not hold counts", state.path().string(), rows->name);
  const StoredTensor &tensor =
      expectTensor(state, declared.name, memoryShape(session, global, slot.rows));
  slot.elements.resize(tensor.elementCount());
  state.readFloats(tensor, slot.elements.data());
}

std::vector<StoredTensor> storedGlobals(Session &session, std::span<const int> globals,
                                        std::string_view prefix = "") {
  std::vector<StoredTensor> tensors;
  for (int global : globals)
    tensors.push_back(storedTensorOf(
        session, global, std::string(prefix) + session.manifest().globals[global].name));
  return tensors;
}

void restoreGlobals(const Safetensors &state, Session &session, std::span<const int> globals,
                    std::string_view prefix = "") {
  for (int global : globals) {
    std::string name = std::string(prefix) + session.manifest().globals[global].name;
    state.readFloats(expectTensor(state, name, session.shapeOf(global)),
                     session.write(global).data());
  }
}

std::vector<StoredTensor> storedState(Session &session, std::span<const int> optimizer,
                                      const PackedMemory &memory) {
  std::vector<StoredTensor> tensors = storedGlobals(session, optimizer);
  for (const auto &[global, slot] : memory) {
    const Global &declared = session.manifest().globals[global];
    tensors.push_back(StoredTensor::ofFloats(declared.name, memoryShape(session, global, slot.rows),
                                             slot.elements.data()));
    tensors.push_back(
        {rowsName(declared),
         "I32",
         {std::ssize(slot.rows)},
         {reinterpret_cast<const char *>(slot.rows.data()), slot.rows.size() * sizeof(int32_t)}});
  }
  return tensors;
}

double bytesOf(const Session &session, std::span<const int> globals) {
  double bytes = 0;
  for (int global : globals)
    bytes += static_cast<double>(elementCount(session.shapeOf(global))) * sizeof(float);
  return bytes;
}

} // namespace

RunFolder::RunFolder(const Path &path, const Manifest &manifest, const Task &task)
    : folder(path), lock(lockFolder(path)), states(path),
      parameters(globalsWith(manifest, Global::Role::Parameter)),
      optimizer(optimizerState(manifest, task)) {
  if (Path file = folder / kConfigFile; exists(file) && !is_empty(file)) {
    if (!jsonOutput("", "format").recognises(MappedFile(file).bytes()))
      fail("{}: is not a run's, so it is left as it is; move it, or choose another --out",
           file.string());
    config = Config::read(file);
  }
  if (!exists(folder / kWeightsFile)) {
    checkUnused();
    return;
  }

  Weights weights(folder);
  if (!config || !weights.file().metadata().contains("step"))
    fail("{}: holds weights that are not a run's; {}choose another --out", folder.string(),
         config && config->hasQuantized() ? "" : "give it as --weights and ");
  checkModel(manifest, task);

  // An edit may have added parameters, which this task then does not read.
  std::set<std::string> unstored = config->fresh;
  std::set<int> trained = globalsRead(manifest, std::array{task.gradient, task.update});
  for (int id : parameters)
    if (const std::string &name = manifest.globals[id].name;
        !weights.file().find(name) && unstored.insert(name).second && trained.contains(id))
      fail("{}: has no parameter '{}'", weights.file().path().string(), name);
  leaveOut(manifest, std::move(unstored));
  if (weights.base())
    standOn(weights, manifest, task);
  step = countIn(weights.file().metadata(), "step", weights.file().path());
  if (!exists(states.pathOf(step)))
    fail("{0}: holds a run that cannot resume without {1}; put that back, or start a new run from "
         "its weights with --weights {0} and another --out",
         folder.string(), states.pathOf(step).filename().string());
  Safetensors state(states.pathOf(step));
  checkVersion(state);
  saved = state.metadata();
  metricsBytes = countIn(saved, "metrics_bytes", state.path());
  standing = standingIn(saved, state.path());
  for (int64_t other : states.steps())
    states.check(other, saved);
  RunLog::checkFolder(folder, metricsBytes, /*holdsRun=*/true);
}

/// A folder without weights may hold only what a run leaves that ended before its first checkpoint.
void RunFolder::checkUnused() const {
  bool isPending = config && config->isPending;
  std::vector<int64_t> steps = states.steps();
  for (int64_t other : steps)
    states.check(other, {});
  if (!isPending && (config || !steps.empty()))
    fail("{}: holds {} but no {}; put the weights back, choose another --out, or remove the folder "
         "to start afresh",
         folder.string(),
         steps.empty() ? std::string(kConfigFile) : states.pathOf(steps.back()).filename().string(),
         kWeightsFile);
  const char *noun = "a file of a run in this folder";
  checkOutput(folder / kVocabulariesFile,
              isPending ? jsonOutput(noun, "dims") : unrecognised(noun));
  RunLog::checkFolder(folder, 0, isPending);
}

void RunFolder::checkModel(const Manifest &manifest, const Task &task) const {
  if (config->model != manifest.model)
    fail("{}: holds a run of '{}', and this program is '{}'; choose another --out", folder.string(),
         config->model, manifest.model);
  if (config->adapter != (task.adapts ? manifest.adapter : std::nullopt))
    fail("{0}: holds a run with {1} adapter; build with --config {0} to resume, or choose another "
         "--out",
         folder.string(), config->adapter ? "another" : "no");
  Origin origin = Origin::forTraining(*config, manifest, task);
  if (std::string edited = origin.edited(); !edited.empty())
    fail(
        "{0}: holds a run of this model from before an edit that changed what {1} computes; undo "
        "the edit to resume, or choose another --out, with --weights {0} to start from its weights",
        folder.string(), edited);
  if (std::string differences = origin.differences([](const std::string &) { return true; });
      !differences.empty())
    fail("{0}: holds a run with other settings ({1}); build with --config {0} to resume, or choose "
         "another --out",
         folder.string(), differences);
}

void RunFolder::leaveOut(const Manifest &manifest, std::set<std::string> names) {
  fresh = std::move(names);
  std::erase_if(parameters, [&](int id) { return fresh.contains(manifest.globals[id].name); });
}

void RunFolder::standOn(const Weights &start, const Manifest &manifest, const Task &task) {
  std::set<std::string> changed;
  for (const Store &store : manifest.functions[task.update].stores)
    changed.insert(manifest.globals[store.global].name);
  std::set<std::string> left = start.serveAsBase(ofBase, folder, changed);
  std::erase_if(parameters, [&](int id) { return left.contains(manifest.globals[id].name); });
}

int64_t RunFolder::savedPlan() const { return countIn(saved, "steps", states.pathOf(step)); }

void RunFolder::adopt(const RunIdentity &identity, const Lexicon &lexicon) {
  if (step == 0)
    lexicon.checkTokenizerIn(folder);
  else
    checkIdentity(identity);
  states.removeOthers(step, saved);
  if (step == 0)
    return;
  Config settled = *config;
  settled.isPending = false;
  writeConfig(std::move(settled));
  lexicon.completeIn(folder);
}

void RunFolder::writeConfig(Config wanted) {
  if (wanted != config)
    wanted.write(folder / kConfigFile);
  config = std::move(wanted);
}

void RunFolder::checkIdentity(const RunIdentity &identity) const {
  Metadata before = saved, now = describe(identity);
  for (const char *key : {"task", "seed", "batch"})
    if (before[key] != now[key])
      fail("{}: holds a run with {} {}, not {}; repeat its command or choose another --out",
           folder.string(), key, before[key], now[key]);
  if (OptionTexts stored = Config(*config).options[identity.task]; stored != identity.options)
    fail("{}: holds a run with {}; repeat its command, or choose another --out, with --weights {} "
         "to start from its weights",
         folder.string(), stored.empty() ? "the default options" : spellOptions(stored),
         folder.string());
  if (before["data"] != now["data"])
    fail("{}: holds a run on other data, or with another tokenizer; choose another --out",
         folder.string());
  if (before.contains("contest") && before["contest"] != identity.contest)
    fail("{}: holds a run whose best weights were chosen with another --valid, --valid-steps or "
         "'keep'; repeat its command or choose another --out",
         folder.string());
}

void RunFolder::restore(Session &session, PackedMemory &memory) const {
  const Manifest &manifest = session.manifest();
  Weights(folder).load(session, ofBase.base ? Weights::Use::InPlace : Weights::Use::Copy, {}, 0);
  Safetensors state(states.pathOf(step));
  if (standing.hasBestBefore(step))
    restoreGlobals(state, session, parameters, kLatestPrefix);
  restoreGlobals(state, session, optimizer);
  for (int global : globalsWith(manifest, Global::Role::Memory))
    restoreMemory(state, session, global, memory);
}

void RunFolder::begin(const Session &session, const RunIdentity &identity) {
  double bytes = (identity.contest.empty() ? 1 : 2) * bytesOf(session, parameters) +
                 bytesOf(session, optimizer);
  // The old checkpoint stays until the new one is whole.
  double needed = step == 0 ? 2 * bytes : bytes;
  if (auto available = static_cast<double>(fs::space(folder).available); available < needed)
    fail("{}: checkpoints need {}, and the disk has {} free", folder.string(), formatBytes(needed),
         formatBytes(available));

  metrics.emplace(folder, step, metricsBytes);
}

void RunFolder::save(Session &session, const PackedMemory &memory, const RunIdentity &identity,
                     const Moment &moment, const Standing &now, const Lexicon &lexicon) {
  // A run that resumes takes over the settings and fingerprints that are not its training's.
  Config own = Config::of(session.manifest(), fresh);
  if (step > 0 && own.fingerprints.empty())
    own.fingerprints = config->fingerprints;
  own.isPending = step == 0;
  own.base = ofBase.base;
  own.storage = ofBase.storage;
  own.quantizedTo = ofBase.quantizedTo;
  if (!identity.options.empty())
    own.options[identity.task] = identity.options;
  writeConfig(own);
  if (step == 0)
    lexicon.saveIn(folder);
  metricsBytes = metrics->save();
  saved = describe(identity);
  saved["step"] = std::to_string(moment.step);
  saved["steps"] = std::to_string(moment.steps);
  saved["metrics_bytes"] = std::to_string(metricsBytes);
  if (!identity.contest.empty()) {
    saved["contest"] = identity.contest;
    saved.merge(describe(now));
  }
  std::vector<StoredTensor> state = storedState(session, optimizer, memory);
  if (now.hasBestBefore(moment.step))
    std::ranges::move(storedGlobals(session, parameters, kLatestPrefix), std::back_inserter(state));
  states.check(moment.step, saved);
  writeVersioned(states.pathOf(moment.step), std::move(state), saved);
  saveWeights(session, now.hasBestBefore(moment.step));
  step = moment.step;
  standing = now;
  own.isPending = false;
  writeConfig(std::move(own));
  states.removeOthers(step, saved);
}

/// Even weights that stay as they were are written again, since their file commits the save.
void RunFolder::saveWeights(Session &session, bool asTheyWere) const {
  std::vector<StoredTensor> tensors = storedGlobals(session, parameters);
  std::optional<Safetensors> before;
  if (asTheyWere) {
    before.emplace(folder / kWeightsFile);
    for (StoredTensor &tensor : tensors)
      tensor = expectTensor(*before, tensor.name, tensor.shape);
  }
  writeVersioned(folder / kWeightsFile, std::move(tensors), {{"step", saved.at("step")}});
}

} // namespace weft::runtime
