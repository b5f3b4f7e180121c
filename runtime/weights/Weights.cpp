#include "runtime/weights/Weights.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Origin.h"
#include "runtime/weights/OutputKinds.h"

#include <cstring>
#include <numeric>

namespace weft::runtime {

constexpr std::string_view kFormat = "weft";
/// Only weights with a tensor of fewer than 32 bits have the second, so older programs read the
/// rest.
constexpr int kWideVersion = 1, kNarrowVersion = 2;
/// Of a config that has an adapter.
constexpr int kAdapterVersion = 3;
constexpr const char *kChecksumsKey = "checksums", *kStorageKey = "storage";
constexpr size_t kLeastBytesForFile = size_t{128} << 10;

static void checkVersion(const Path &path, const std::string &version, int newest) {
  for (int known = 1; known <= newest; ++known)
    if (version == std::to_string(known))
      return;
  fail("{}: has format version {}, and this program reads {}version {}", path.string(), version,
       newest > 1 ? "up to " : "", newest);
}

void checkVersion(const Safetensors &file) {
  Metadata metadata = file.metadata();
  if (metadata["format"] == kFormat)
    checkVersion(file.path(), metadata["version"], kNarrowVersion);
}

void writeVersioned(const Path &path, std::vector<StoredTensor> tensors, Metadata metadata) {
  metadata["format"] = kFormat;
  bool isNarrow = std::ranges::any_of(tensors, [](const StoredTensor &tensor) {
    return isHalf(storedTypeOf(tensor)) || tensor.dtype == dtypeOf(StoredType::Int8);
  });
  metadata["version"] = std::to_string(isNarrow ? kNarrowVersion : kWideVersion);
  writeSafetensors(path, std::move(tensors), metadata);
}

void addChecksums(Metadata &metadata, std::span<const StoredTensor> tensors,
                  const StorageByName &storage) {
  Json checksums = Json::object();
  for (const StoredTensor &tensor : tensors) {
    checksums[tensor.name] = checksumOf(tensor.bytes);
    tensor.release();
  }
  metadata[kChecksumsKey] = checksums.dump();
  metadata[kStorageKey] = checksumOf(toJson(storage).dump());
}

StoredTensor storedTensorOf(Session &session, int global, const std::string &name) {
  return StoredTensor::ofFloats(name, session.shapeOf(global), session.read(global).data());
}

void writeVersionedJson(const Path &path, Json json, int version) {
  json["format"] = kFormat;
  json["version"] = version;
  writeFile(path, json.dump(2) + "\n");
}

Json readVersionedJson(const Path &path, int newestVersion) {
  Json json = readJsonObject(path);
  if (json["format"] != kFormat)
    fail("{}: was not written by Weft; 'weft import' converts a Hugging Face folder",
         path.string());
  checkVersion(path, json["version"].dump(), newestVersion);
  return json;
}

Config Config::of(const Manifest &manifest, std::set<std::string> fresh) {
  Config config{manifest.model, manifest.settings, std::move(fresh)};
  for (const Computation &computation : manifest.computations)
    config.fingerprints[computation.name] = computation.fingerprint;
  config.isNamesake = manifest.isNamesake;
  if (std::ranges::any_of(manifest.globals, [&](const Global &global) {
        return Adapter::isFactor(global.name) && !config.fresh.contains(global.name);
      }))
    config.adapter = manifest.adapter;
  return config;
}

bool Config::hasQuantized() const {
  return std::ranges::any_of(storage, [](const auto &one) { return isQuantized(one.second.type); });
}

static void readAdapter(const Json &json, const Path &path, Config &config) {
  try {
    if (json.contains("adapter"))
      config.adapter = parseAdapter(json["adapter"]);
    if (json.contains("base"))
      config.base = {json["base"].at("path"), json["base"].at("relative_path"),
                     json["base"].at("checksum")};
    if (!config.adapter || (config.adapter->rank > 0 && config.adapter->alpha > 0))
      return;
  } catch (const Json::exception &) { // NOLINT(bugprone-empty-catch): the message is the same
  }
  fail("{}: its 'adapter' or its 'base' is damaged", path.string());
}

Config Config::read(const Path &path) {
  Json json = readVersionedJson(path, kAdapterVersion);
  try {
    Config config{json.value("model", ""),
                  parseConstants(json["settings"]),
                  json.value("fresh", std::set<std::string>()),
                  json.value("fingerprints", Metadata()),
                  json.value("pending", false),
                  parseStorage(json["storage"], path),
                  json.value("quantized", ""),
                  json.value("options", std::map<std::string, OptionTexts>())};
    config.isNamesake = json.value("namesake", false);
    readAdapter(json, path, config);
    return config;
  } catch (const Json::type_error &) {
    fail("{}: expected a name in 'model', plain values in 'settings', names in 'fresh' and strings "
         "in 'fingerprints' and 'options'",
         path.string());
  }
}

void Config::write(const Path &path) const {
  Json json = {{"model", model}, {"settings", toJson(settings)}};
  if (!fresh.empty())
    json["fresh"] = fresh;
  if (!fingerprints.empty())
    json["fingerprints"] = fingerprints;
  if (isPending)
    json["pending"] = true;
  if (!storage.empty())
    json["storage"] = toJson(storage);
  if (!quantizedTo.empty())
    json["quantized"] = quantizedTo;
  if (!options.empty())
    json["options"] = options;
  if (isNamesake)
    json["namesake"] = true;
  if (adapter)
    json["adapter"] = {{"rank", adapter->rank},
                       {"alpha", adapter->alpha},
                       {"inputs", adapter->inputs},
                       {"trained", adapter->trained}};
  if (base)
    json["base"] = {
        {"path", base->path}, {"relative_path", base->relativePath}, {"checksum", base->checksum}};
  writeVersionedJson(path, std::move(json),
                     adapter ? kAdapterVersion : (storage.empty() ? kWideVersion : kNarrowVersion));
}

Weights::Weights(const Path &path, const Path &movedBase) : names(readVocabularies(path)) {
  bool namesFolder = isFolder(path);
  if (namesFolder && isPresent(path / kConfigFile))
    config = Config::read(path / kConfigFile);
  // Named by their file, a folder's weights are still those of its settings.
  if (Path beside = path.parent_path() / kConfigFile;
      !namesFolder && path.filename() == kWeightsFile && is_regular_file(beside) &&
      jsonOutput("", "settings").recognises(readFile(beside)))
    config = Config::read(beside);
  auto own = std::make_shared<Safetensors>(
      namesFolder ? Safetensors::inFolder(path, Path(kWeightsFile).stem().string())
                  : Safetensors(path));
  tensors = own;
  checkVersion(*tensors);
  if (config && config->base)
    openBase(*own, movedBase);

  Metadata metadata = tensors->metadata();
  if (metadata.contains(kChecksumsKey)) {
    Json all = parseJson(metadata[kChecksumsKey], tensors->path().string());
    for (const auto &[name, checksum] : all.items())
      checksums[name] = checksum.is_string() ? checksum.get<std::string>() : "";
  }
  if (metadata.contains(kStorageKey) &&
      metadata[kStorageKey] != checksumOf(toJson(config.value_or(Config()).storage).dump()))
    fail("{}: needs beside it the {} that was written with it, with its 'storage' unchanged",
         tensors->path().string(), kConfigFile);
}

bool Weights::isOfImport() const {
  return tensors->metadata().contains("imported") || tensors->metadata().contains("of_import");
}

std::string Weights::trainedTask() const {
  Metadata metadata = tensors->metadata();
  if (metadata.contains("task"))
    return metadata["task"];
  Path state = Path(folder()) / ("state-" + metadata["step"] + ".safetensors");
  if (!is_regular_file(state))
    return {};
  metadata = Safetensors(state).metadata();
  return metadata["task"];
}

void Weights::refuseQuantized(std::string_view advice) const {
  if (config && config->hasQuantized())
    fail("{}: these weights are quantised, and {}", folder(), advice);
}

std::string Weights::folder() const {
  return tensors->path().has_parent_path() ? tensors->path().parent_path() : ".";
}

/// An entry or a task that was added or removed counts here too.
bool Weights::isOfEditedSource(const Manifest &manifest) const {
  return config && !config->fingerprints.empty() && !manifest.computations.empty() &&
         config->fingerprints != Config::of(manifest, {}).fingerprints;
}

Weights &Weights::asStartFor(const Manifest &manifest) {
  isStart = true;
  if (!config || (config->model == manifest.model && !isOfEditedSource(manifest)))
    return *this;
  std::vector<int> parameters = globalsWith(manifest, Global::Role::Parameter);
  auto isStored = [&](int id) { return tensors->find(manifest.globals[id].name) != nullptr; };
  if (std::ranges::any_of(parameters, isStored))
    for (int id : parameters)
      if (!isStored(id))
        config->fresh.insert(manifest.globals[id].name);
  return *this;
}

void Weights::refuse(const Manifest &manifest, const std::string &cause) const {
  std::string path = tensors->path();
  if (config && config->model != manifest.model)
    fail("{}: {} (these are weights of '{}', and this program is '{}')", path, cause, config->model,
         manifest.model);
  if (std::string differences =
          config ? describeDifferences(*config, manifest, std::not_fn(isOfTask)) : "";
      !differences.empty())
    fail("{}: {} ({}; build with --config {})", path, cause, differences, folder());
  fail("{}: {}", path, cause);
}

void Weights::checkOrigin(const Manifest &manifest, std::span<const int> functions) const {
  if (!config || functions.empty())
    return;
  checkAdapter(manifest, functions);
  Origin origin = Origin::forUse(*config, manifest, functions);
  // A new run has settings of its own for its task, and an import's are only the model's defaults.
  bool withTasks = !isStart && config->model == manifest.model && !isOfImport();
  auto differences = [&](bool areChosen) {
    return origin.differences([&](const std::string &setting) {
      return manifest.chosenSettings.contains(setting) == areChosen &&
             (withTasks || !isOfTask(setting));
    });
  };
  if (std::string unasked = differences(/*areChosen=*/false); !unasked.empty())
    fail("{0}: these weights have other settings: {1}; build with --config {0} to take theirs, or "
         "with -D NAME=VALUE to run them with yours",
         folder(), unasked);
  if (std::string asked = differences(/*areChosen=*/true); !asked.empty())
    notice("{} has other settings: {}", folder(), asked);
  if (std::string edited = origin.edited(); !edited.empty() && !isStart)
    notice("the model was edited since the weights in {} were trained, which changed what {} "
           "computes",
           folder(), edited);
}

void Weights::checkNames(const Manifest &manifest) const {
  // What an edit has added needs a value only where it is read.
  bool isEdited = isOfEditedSource(manifest);
  std::set<std::string> parameters;
  for (int id : globalsWith(manifest, Global::Role::Parameter)) {
    const Global &parameter = manifest.globals[id];
    parameters.insert(parameter.name);
    if (!isEdited && !isFresh(parameter.name) && !tensors->find(parameter.name))
      refuse(manifest, formatted("has no parameter '{}'", parameter.name));
  }
  // Another model may start from a part of these weights, but in this one a spare tensor means that
  // it was built smaller.
  if ((config && config->model != manifest.model) || (isStart && isEdited))
    return;
  for (const auto &[name, tensor] : tensors->tensors())
    if (!parameters.contains(name))
      refuse(manifest, formatted("has the tensor '{}', which this program does not", name));
}

ParameterStorage Weights::storageOf(const StoredTensor &tensor) const {
  if (config)
    if (auto found = config->storage.find(tensor.name);
        found != config->storage.end() && isQuantized(found->second.type))
      return found->second;
  return {storedTypeOf(tensor)};
}

void Weights::checkStorage(const Session &session) const {
  const Manifest &manifest = session.manifest();
  for (int id : globalsWith(manifest, Global::Role::Parameter)) {
    const std::string &name = manifest.globals[id].name;
    if (!hasValue(name))
      continue;
    const StoredTensor &tensor = *tensors->find(name);
    ParameterStorage theirs = storageOf(tensor), ours = ParameterStorage::of(session, id);
    if (theirs.type != ours.type && (ours.type != StoredType::Word || isQuantized(theirs.type)))
      fail("{0}: '{1}' is stored as {2}, and this program was built for {3}; build with --config "
           "{0}{4}",
           folder(), name, nameOf(theirs.type), nameOf(ours.type),
           isQuantized(theirs.type) ? "" : ", or give the weights that it was built for");
    if (theirs.along != ours.along || theirs.balance != ours.balance)
      fail("{0}: '{1}' is quantised in another way than this program was built for, as with or "
           "without calibration; build with --config {0}",
           folder(), name);
    if (isQuantized(theirs.type) &&
        (tensor.dtype != dtypeOf(theirs.type) || std::ssize(tensor.bytes) != theirs.paddedBytes()))
      fail("{}: tensor '{}' is {} {}, and its storage needs {} [{}]", tensors->path().string(),
           name, tensor.dtype, formatShape(tensor.shape), dtypeOf(theirs.type),
           theirs.paddedBytes());
  }
}

void Weights::checkValues(const StoredTensor &tensor) const {
  std::string_view fault;
  ParameterStorage storage = storageOf(tensor);
  if (auto checksum = checksums.find(tensor.name);
      checksum != checksums.end() && checksum->second != checksumOf(tensor.bytes))
    fault = "it no longer has its checksum";
  else if (!isQuantized(storage.type))
    tensors->checkFinite(tensor);
  else if (std::ssize(tensor.bytes) != storage.paddedBytes())
    fault = "it has the wrong size";
  else
    fault = faultOfRows(storage, tensor.bytes);
  tensor.release();
  if (!fault.empty())
    fail("{}: tensor '{}' is damaged: {}; copy the folder again, or remove it and repeat 'weft "
         "quantize'",
         tensors->path().string(), tensor.name, fault);
}

void Weights::loadSizes(Session &session) const {
  const Manifest &manifest = session.manifest();
  checkAdapter(manifest, {});
  checkStorage(session);
  checkNames(manifest);
  setLearnedSizes(session, names);
  for (int id : globalsWith(manifest, Global::Role::Parameter)) {
    const Global &parameter = manifest.globals[id];
    if (!hasValue(parameter.name))
      continue;
    const StoredTensor &tensor = *tensors->find(parameter.name);
    Shape stored = isQuantized(parameter.type.stored) ? storageOf(tensor).shape : tensor.shape;
    std::vector<std::string> dims;
    for (size_t axis = 0; axis < parameter.type.dims.size(); ++axis) {
      const Dim &dim = manifest.dims[parameter.type.dims[axis]];
      dims.push_back(dim.name);
      if (dim.kind == Dim::Kind::Learned && dim.size == 0 && axis < stored.size())
        session.setLearnedSize(parameter.type.dims[axis], stored[axis]);
    }
    if (stored != session.shapeOf(id))
      refuse(manifest, formatted("'{}' has shape {}, but this program needs {} for [{}]",
                                 parameter.name, formatShape(stored),
                                 formatShape(session.shapeOf(id)), fmt::join(dims, ", ")));
  }
}

void Weights::check(Session &session) const {
  loadSizes(session);
  std::vector<int> functions = allFunctions(session.manifest());
  checkOrigin(session.manifest(), functions);
  findFresh(session.manifest(), functions);
  for (const auto &[name, tensor] : tensors->tensors())
    checkValues(tensor);
}

std::vector<std::string> Weights::findFresh(const Manifest &manifest,
                                            std::span<const int> functions) const {
  std::vector<std::string> fresh;
  for (int id : globalsRead(manifest, functions)) {
    const Global &global = manifest.globals[id];
    if (isFresh(global.name) && !isQuantized(global.type.stored))
      fresh.push_back(global.name);
    else if (global.role == Global::Role::Parameter && !hasValue(global.name))
      refuse(manifest, formatted("has no parameter '{}'", global.name));
  }
  return fresh;
}

void Weights::expectTrained(const Manifest &manifest, int function) const {
  checkOrigin(manifest, std::array{function});
  for (const std::string &name : findFresh(manifest, std::array{function}))
    if (!Adapter::isFactor(name))
      fail("the weights have no value for '{}'", name);
}

std::vector<int> allFunctions(const Manifest &manifest) {
  std::vector<int> functions(manifest.functions.size());
  std::iota(functions.begin(), functions.end(), 0);
  return functions;
}

std::set<int> globalsRead(const Manifest &manifest, std::span<const int> functions) {
  std::set<int> read;
  for (int function : functions)
    for (std::optional<int> next = function; next; next = manifest.functions[*next].prepare)
      read.insert(manifest.functions[*next].loads.begin(), manifest.functions[*next].loads.end());
  return read;
}

void initializeParameters(Session &session, uint64_t seed) {
  session.initialize(seed);
  drawQuantized(session, seed);
}

/// The engine drops a file's pages once it has packed them, so only one copy in f32 is resident.
static std::shared_ptr<const void> widenedInFile(const Safetensors &file,
                                                 const StoredTensor &tensor) {
  std::vector<float> reals = file.readFloats(tensor);
  Spool spool;
  spool.write(StoredTensor::ofFloats("", tensor.shape, reals.data()).bytes);
  auto mapped = std::make_shared<MappedFile>(spool.finish());
  return {mapped, mapped->bytes().data()};
}

void Weights::load(Session &session, Use use, std::span<const int> functions, uint64_t seed) const {
  const Manifest &manifest = session.manifest();
  loadSizes(session);
  checkOrigin(manifest, functions);

  std::vector<std::string> fresh = findFresh(manifest, functions);
  if (std::erase_if(fresh, Adapter::isFactor) > 0)
    session.initializeAdapter(seed);
  if (!fresh.empty()) {
    notice("these parameters have no stored value and start fresh: {}", fmt::join(fresh, ", "));
    session.initialize(seed);
  }

  std::vector<const StoredTensor *> unchecked;
  bool widens = false;
  for (int id : globalsWith(manifest, Global::Role::Parameter)) {
    const Global &parameter = manifest.globals[id];
    if (!hasValue(parameter.name))
      continue;
    const StoredTensor &tensor = *tensors->find(parameter.name);
    bool isAligned = reinterpret_cast<uintptr_t>(tensor.bytes.data()) % Buffer::kAlignment == 0;
    bool maps = use == Use::InPlace && tensor.dtype == dtypeOf(parameter.type.stored) && isAligned;
    bool converts = !maps && parameter.type.stored == StoredType::Word;
    if (maps)
      session.map(id, {tensors, tensor.bytes.data()});
    else if (converts && use == Use::InPlace && isHalf(storedTypeOf(tensor)) &&
             tensor.bytes.size() >= kLeastBytesForFile && !session.engine().deviceMemory())
      session.map(id, widenedInFile(*tensors, tensor));
    else if (converts)
      tensors->readFloats(tensor, session.write(id).data());
    else
      std::memcpy(session.write(id).data(), tensor.bytes.data(), session.bytesOf(id));
    if (!converts || !checksums.empty())
      unchecked.push_back(&tensor);
    widens |= converts && isHalf(storedTypeOf(tensor));
  }
  tensors->checkOnce(unchecked, [&](const StoredTensor &tensor) { checkValues(tensor); });
  if (widens && use == Use::InPlace && config && !config->quantizedTo.empty())
    notice("this program widens the weights in {0} to f32; build with --config {0} to keep their "
           "size",
           folder());
}

} // namespace weft::runtime
