#include "runtime/weights/RunFolder.h"

#include "runtime/support/Messages.h"

#include <charconv>
#include <cstring>
#include <fcntl.h>
#include <numeric>
#include <sys/file.h>

namespace weft::runtime {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kMetricsFile = "metrics.jsonl", kStatePrefix = "state-",
                           kStateSuffix = ".safetensors";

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

void restoreMemory(const Safetensors &state, const Session &session, int global, Memory &memory) {
  const Global &declared = session.manifest().globals[global];
  const StoredTensor *rows = state.find(rowsName(declared));
  if (!rows || rows->bytes.empty())
    return;
  Memory::Slot &slot = memory.slots[global];
  slot.rows.resize(rows->bytes.size() / sizeof(int32_t));
  std::memcpy(slot.rows.data(), rows->bytes.data(), slot.rows.size() * sizeof(int32_t));
  if (rows->dtype != "I32" || std::ranges::any_of(slot.rows, [](int32_t n) { return n < 0; }))
    fail("{}: '{}' does not hold counts", state.path().string(), rows->name);
  const StoredTensor &tensor =
      expectTensor(state, declared.name, memoryShape(session, global, slot.rows));
  state.readFloats(
      tensor, static_cast<float *>(slot.current.reserve(tensor.elementCount() * sizeof(float))));
}

std::vector<StoredTensor> storedGlobals(Session &session, Global::Role role) {
  std::vector<StoredTensor> tensors;
  for (int global : globalsWith(session.manifest(), role))
    tensors.push_back(storedTensorOf(session, global, session.manifest().globals[global].name));
  return tensors;
}

std::vector<StoredTensor> storedState(Session &session, const Memory &memory) {
  std::vector<StoredTensor> tensors = storedGlobals(session, Global::Role::Optimizer);
  for (const auto &[global, slot] : memory.slots) {
    const Global &declared = session.manifest().globals[global];
    tensors.push_back(StoredTensor::ofFloats(declared.name, memoryShape(session, global, slot.rows),
                                             static_cast<const float *>(slot.current.data())));
    tensors.push_back(
        {rowsName(declared),
         "I32",
         {std::ssize(slot.rows)},
         {reinterpret_cast<const char *>(slot.rows.data()), slot.rows.size() * sizeof(int32_t)}});
  }
  return tensors;
}

} // namespace

RunFolder::RunFolder(const Path &path, const Manifest &manifest)
    : folder(path), lock(lockFolder(path)) {
  std::optional<Config> config;
  if (exists(folder / kConfigFile))
    config = Config::read(folder / kConfigFile);
  if (!exists(folder / kWeightsFile))
    return;

  Weights weights(folder);
  if (!config || !weights.file().metadata().contains("step"))
    fail("{}: holds weights that are not a run's; give it as --weights and choose another --out",
         folder.string());
  if (config->model != manifest.model)
    fail("{}: holds a run of '{}', and this program is '{}'; choose another --out", folder.string(),
         config->model, manifest.model);
  if (std::string differences = config->differencesFrom(manifest); !differences.empty())
    fail("{}: holds a run with other settings ({}); choose another --out", folder.string(),
         differences);

  step = countIn(weights.file().metadata(), "step", weights.file().path());
  Safetensors state(statePath(step));
  checkVersion(state);
  saved = state.metadata();
  metricsBytes = countIn(saved, "metrics_bytes", state.path());
}

Path RunFolder::statePath(int64_t ofStep) const {
  return folder / formatted("{}{}{}", kStatePrefix, ofStep, kStateSuffix);
}

int64_t RunFolder::savedPlan() const { return countIn(saved, "steps", statePath(step)); }

void RunFolder::checkIdentity(const RunIdentity &identity) const {
  Metadata before = saved, now = describe(identity);
  for (const char *key : {"task", "seed", "batch"})
    if (before[key] != now[key])
      fail("{}: holds a run with {} {}, not {}; repeat its command or choose another --out",
           folder.string(), key, before[key], now[key]);
  if (before["data"] != now["data"])
    fail("{}: holds a run on other data, or with another tokenizer; choose another --out",
         folder.string());
}

void RunFolder::restore(Session &session, Memory &memory) const {
  const Manifest &manifest = session.manifest();
  Weights(folder).load(session, Weights::Use::Copy, {}, 0);
  Safetensors state(statePath(step));
  for (int global : globalsWith(manifest, Global::Role::Optimizer))
    state.readFloats(expectTensor(state, manifest.globals[global].name, session.shapeOf(global)),
                     session.write(global).data());
  for (int global : globalsWith(manifest, Global::Role::Memory))
    restoreMemory(state, session, global, memory);
}

void RunFolder::begin(const Session &session) {
  removeOldStates();
  double bytes = 0;
  for (Global::Role role : {Global::Role::Parameter, Global::Role::Optimizer})
    for (int global : globalsWith(session.manifest(), role))
      bytes += static_cast<double>(elementCount(session.shapeOf(global))) * sizeof(float);
  // The old checkpoint stays until the new one is whole.
  double needed = step == 0 ? 2 * bytes : bytes;
  if (auto available = static_cast<double>(fs::space(folder).available); available < needed)
    fail("{}: checkpoints need {}, and the disk has {} free", folder.string(), formatBytes(needed),
         formatBytes(available));

  metrics.emplace(folder / kMetricsFile, O_WRONLY | O_CREAT | O_APPEND);
  metricsBytes = std::min(metricsBytes, static_cast<int64_t>(file_size(metrics->path())));
  resize_file(metrics->path(), metricsBytes);
}

void RunFolder::logMetrics(std::string_view line) {
  metrics->write(line);
  metricsBytes += std::ssize(line);
}

void RunFolder::save(Session &session, const Memory &memory, const RunIdentity &identity,
                     const Moment &moment, const Tokenizer *tokenizer) {
  if (step == 0) {
    Config{session.manifest().model, session.manifest().settings, {}}.write(folder / kConfigFile);
    if (tokenizer)
      writeFile(folder / kTokenizerFile, tokenizer->serialized());
  }
  metrics->sync();
  saved = describe(identity);
  saved["step"] = std::to_string(moment.step);
  saved["steps"] = std::to_string(moment.steps);
  saved["metrics_bytes"] = std::to_string(metricsBytes);
  writeVersioned(statePath(moment.step), storedState(session, memory), saved);
  writeVersioned(folder / kWeightsFile, storedGlobals(session, Global::Role::Parameter),
                 {{"step", saved["step"]}});
  step = moment.step;
  removeOldStates();
}

void RunFolder::removeOldStates() const {
  for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
    Path name = entry.path().filename();
    if (name.extension() == AtomicFile::kPartialSuffix)
      name.replace_extension();
    if (!name.string().starts_with(kStatePrefix))
      continue;
    int64_t other = std::strtoll(name.c_str() + kStatePrefix.size(), nullptr, 10);
    if (other != step && name == statePath(other).filename())
      fs::remove(entry.path());
  }
}

} // namespace weft::runtime
