#include "tools/weft/SideFiles.h"

#include "runtime/support/Messages.h"
#include "tools/weft/TemporaryFile.h"

namespace weft::tools {
namespace {

using runtime::Json;
using runtime::Path;

constexpr const char *kPreprocessor = "preprocessor_config", *kModules = "sentence_transformers",
                     *kListing = "modules.json", *kLengthFile = "sentence_bert_config.json",
                     *kDenseKey = "sentence_transformers.dense",
                     *kDensePrefix = "sentence_transformers.dense.";
/// As `pooling_mode` has them, and as the switches of older versions do.
constexpr std::array<std::pair<const char *, const char *>, 6> kPoolings = {
    {{"cls", "pooling_mode_cls_token"},
     {"mean", "pooling_mode_mean_tokens"},
     {"max", "pooling_mode_max_tokens"},
     {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
     {"weightedmean", "pooling_mode_weightedmean_tokens"},
     {"lasttoken", "pooling_mode_lasttoken"}}};

Json objectIn(const Path &file) {
  return exists(file) ? runtime::readJsonObject(file) : Json::object();
}

std::string lastPartOf(const std::string &name) { return name.substr(name.rfind('.') + 1); }

/// Each module's class and folder, in order.
std::vector<std::pair<std::string, Path>> listModules(const Path &folder) {
  std::vector<std::pair<std::string, Path>> modules;
  Path file = folder / kListing;
  for (const Json &module : runtime::parseJson(runtime::readFile(file), file.string())) {
    Path own = module.at("path").get<std::string>();
    if (own.has_parent_path() || own == "..")
      runtime::fail("{}: the module in '{}' lies outside the folder", file.string(), own.string());
    modules.emplace_back(lastPartOf(module.at("type")), folder / own);
  }
  return modules;
}

/// Empty for several at once.
std::string poolingIn(const Json &config) {
  std::vector<std::string> modes;
  for (const Json &mode : config.value("pooling_mode", Json()))
    modes.push_back(mode);
  for (auto [mode, key] : kPoolings)
    if (!config.contains("pooling_mode") && config.value(key, false))
      modes.emplace_back(mode);
  return modes.size() == 1 ? modes.front() : "";
}

Json describeModules(const Path &folder) {
  Json described = Json::object(), ofTexts = objectIn(folder / kLengthFile),
       tokenizer = objectIn(folder / "tokenizer_config.json"),
       whole = objectIn(folder / "config_sentence_transformers.json");
  std::string order;
  for (const auto &[kind, own] : listModules(folder)) {
    order += (order.empty() ? "" : ", ") + kind;
    Json config = kind == "Pooling" || kind == "Dense" ? objectIn(own / "config.json") : Json();
    if (kind == "Pooling")
      described["pooling"] = poolingIn(config);
    if (kind == "Normalize")
      described["normalize"] = true;
    if (kind == "Dense")
      described.update({{"dense", config.at("out_features")},
                        {"dense_bias", config.value("bias", true)},
                        {"dense_activation", lastPartOf(config.at("activation_function"))}});
  }
  for (const Json &length :
       {tokenizer.value("model_max_length", Json()), ofTexts.value("max_seq_length", Json())})
    if (length.is_number_unsigned() && length <= INT32_MAX)
      described["max_seq_length"] = length;

  std::string unknown;
  if (!std::set<std::string>{"Transformer, Pooling", "Transformer, Pooling, Normalize",
                             "Transformer, Pooling, Dense",
                             "Transformer, Pooling, Dense, Normalize"}
           .contains(order))
    unknown = "the modules " + order;
  else if (described["pooling"].get<std::string>().empty())
    unknown = "several poolings";
  else if (!whole["default_prompt_name"].is_null())
    unknown = "a default prompt";
  else if (ofTexts["do_lower_case"] == true && tokenizer["do_lower_case"] != true)
    unknown = "do_lower_case";
  if (unknown.empty())
    return described;
  runtime::notice("{}: has {}, which Weft does not implement, so these weights give no embeddings",
                  (folder / kListing).string(), unknown);
  return {{"pooling", ""}};
}

std::string asFile(const Json &json) { return json.dump(2) + "\n"; }

/// In the form of the older versions, which the newer ones read too.
void writeModules(const Json &described, std::vector<runtime::StoredTensor> &tensors,
                  runtime::Tokenizer::Files &files) {
  Json listing = Json::array();
  auto add = [&](const std::string &kind) {
    size_t index = listing.size();
    std::string own = index == 0 ? "" : runtime::formatted("{}_{}", index, kind);
    listing.push_back({{"idx", index},
                       {"name", std::to_string(index)},
                       {"path", own},
                       {"type", "sentence_transformers.models." + kind}});
    return own;
  };
  add("Transformer");
  Json pooling = {{"word_embedding_dimension", described.at("width")}};
  for (auto [mode, key] : kPoolings)
    pooling[key] = described.at("pooling") == mode;
  files[add("Pooling") + "/config.json"] = asFile(pooling);
  if (described.value("dense", 0) > 0) {
    std::string own = add("Dense");
    files[own + "/config.json"] = asFile(
        {{"in_features", described["width"]},
         {"out_features", described["dense"]},
         {"bias", described.value("dense_bias", true)},
         {"activation_function", "torch.nn." + described.value("dense_activation", "Tanh")}});
    std::vector<runtime::StoredTensor> ofDense;
    std::erase_if(tensors, [&](const runtime::StoredTensor &tensor) {
      if (tensor.name.starts_with(kDensePrefix))
        ofDense.emplace_back(tensor).name.erase(0, std::strlen(kDensePrefix));
      return tensor.name.starts_with(kDensePrefix);
    });
    TemporaryFile written("safetensors");
    runtime::writeSafetensors(written.path(), ofDense, {{"format", "pt"}});
    files[own + "/model.safetensors"] = runtime::readFile(written.path());
  }
  if (described.value("normalize", false))
    add("Normalize");
  files[kListing] = asFile(listing);
  if (described.value("max_seq_length", 0) > 0)
    files[kLengthFile] = asFile({{"max_seq_length", described["max_seq_length"]}});
}

} // namespace

Json readWholeConfig(const Path &folder) {
  Json config = runtime::readJsonObject(folder / "config.json");
  if (Path file = folder / (std::string(kPreprocessor) + ".json"); exists(file))
    config[kPreprocessor] = runtime::readJsonObject(file);
  try {
    config.erase(kModules);
    if (exists(folder / kListing))
      config[kModules] = describeModules(folder);
  } catch (const Json::exception &) {
    runtime::fail("{}: it or one of its modules is not laid out as sentence-transformers does",
                  (folder / kListing).string());
  }
  return config;
}

void addModuleTensors(const Path &folder, const std::set<std::string> &readKeys,
                      runtime::Safetensors &file) {
  if (!readKeys.contains(kDenseKey) || !exists(folder / kListing))
    return;
  for (const auto &[kind, own] : listModules(folder))
    if (kind == "Dense")
      file.layOver(std::make_shared<runtime::Safetensors>(own / "model.safetensors"), kDensePrefix);
}

void splitSideFiles(Json &config, std::vector<runtime::StoredTensor> &tensors,
                    runtime::Tokenizer::Files &files) {
  if (config.contains(kPreprocessor))
    files[std::string(kPreprocessor) + ".json"] = asFile(config[kPreprocessor]);
  // What sentence-transformers does with a plain model needs no files.
  if (Json described = config.value(kModules, Json::object());
      !described.value("pooling", "").empty() &&
      (described["pooling"] != "mean" || described.value("normalize", false) ||
       described.value("dense", 0) > 0 || described.value("max_seq_length", 0) > 0))
    writeModules(described, tensors, files);
  config.erase(kPreprocessor);
  config.erase(kModules);
}

} // namespace weft::tools
