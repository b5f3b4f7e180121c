#include "runtime/Manifest.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <unordered_map>

namespace weft::runtime {
namespace {

constexpr int kManifestVersion = 1;

/// `spellings` are in the order of the enumerators.
template <typename Enum>
Enum parseEnum(const Json &json, std::initializer_list<std::string_view> spellings) {
  const auto *found = std::ranges::find(spellings, json.get<std::string>());
  if (found == spellings.end())
    fail<std::logic_error>("the manifest has the unknown word {}", json.dump());
  return static_cast<Enum>(found - spellings.begin());
}

Element parseElement(const Json &json) {
  return parseEnum<Element>(json.at("element"), {"real", "int", "bool"});
}

/// The list or object under `key`, which may be left out when it is empty.
const Json &member(const Json &json, const char *key) {
  static const Json empty = Json::array();
  return json.contains(key) ? json[key] : empty;
}

template <typename Value>
std::optional<Value> optionalMember(const Json &json, const char *key) {
  return json.contains(key) ? std::optional(json[key].get<Value>()) : std::nullopt;
}

/// The positions of the things in one of the manifest's lists.
class Names {
public:
  explicit Names(const Json &list) {
    for (const Json &item : list)
      positions.emplace(item.at("name"), static_cast<int>(positions.size()));
  }

  int at(const std::string &name) const {
    auto found = positions.find(name);
    if (found == positions.end())
      fail<std::logic_error>("the manifest uses '{}' without declaring it", name);
    return found->second;
  }

  std::optional<int> optional(const Json &json, const char *key) const {
    return json.contains(key) ? std::optional(at(json[key])) : std::nullopt;
  }

private:
  std::unordered_map<std::string, int> positions;
};

class Parser {
public:
  explicit Parser(const Json &json)
      : dims(member(json, "dims")), globals(member(json, "globals")),
        functions(member(json, "functions")) {
    manifest.model = json.value("model", "");
    manifest.settings = parseConstants(member(json, "settings"));
    manifest.dims = parseList(json, "dims", &Parser::parseDim);
    for (Dim &dim : manifest.dims)
      dim.limit = optionalMember<int64_t>(member(json, "limits"), dim.name.c_str());
    manifest.globals = parseList(json, "globals", &Parser::parseGlobal);
    manifest.functions = parseList(json, "functions", &Parser::parseFunction);
    manifest.initialize = functions.optional(json, "initialize");
    manifest.entries = parseList(json, "entries", &Parser::parseEntry);
    manifest.tasks = parseList(json, "tasks", &Parser::parseTask);
    manifest.computations = parseList(json, "computations", &Parser::parseComputation);
    manifest.chosenSettings = member(json, "chosen").get<std::set<std::string>>();
    if (json.contains("adapter")) {
      manifest.adapter = parseAdapter(json["adapter"]);
      manifest.initializeAdapter = functions.optional(json["adapter"], "initialize");
    }
    manifest.isNamesake = json.value("namesake", false);
  }

  Manifest take() { return std::move(manifest); }

private:
  template <typename Item>
  std::vector<Item> parseList(const Json &json, const char *key,
                              Item (Parser::*parse)(const Json &) const) const {
    std::vector<Item> items;
    for (const Json &item : member(json, key))
      items.push_back((this->*parse)(item));
    return items;
  }

  LinearSize parseLinearSize(const Json &json) const {
    LinearSize size{json.at("constant"), {}, json.value("divisor", int64_t{1})};
    for (const auto &[name, factor] : member(json, "factors").items())
      size.factors[dims.at(name)] = factor;
    return size;
  }

  Dim parseDim(const Json &json) const {
    return {json.at("name"),
            parseEnum<Dim::Kind>(json.at("kind"), {"fixed", "learned", "per_example", "examples"}),
            json.value("size", int64_t{0}),
            parseList(json, "formula", &Parser::parseLinearSize),
            dims.optional(json, "follows"),
            std::nullopt};
  }

  Global parseGlobal(const Json &json) const {
    return {json.at("name"),
            parseEnum<Global::Role>(json.at("role"),
                                    {"parameter", "gradient", "optimizer", "memory", "derived"}),
            parseTensorType(manifest, json.at("type")), globals.optional(json, "of")};
  }

  Port parsePort(const Json &json) const {
    return {json.at("name"), parseTensorType(manifest, json.at("type")),
            parseEnum<Port::Source>(json.value("source", "caller"),
                                    {"caller", "example_key", "seed_key", "step", "steps",
                                     "plateaus", "share", "option", "position"}),
            dims.optional(json, "range")};
  }

  Subset parseSubset(const Json &json) const {
    Subset subset{dims.at(json), {dims.at(json)}};
    auto follows = [&](const LinearSize &size) {
      return std::ranges::any_of(subset.followers,
                                 [&](DimId dim) { return size.factors.contains(dim); });
    };
    for (DimId id = subset.dim + 1; id < std::ssize(manifest.dims); ++id)
      if (std::ranges::any_of(manifest.dims[id].formula, follows))
        subset.followers.push_back(id);
    return subset;
  }

  int parseLoad(const Json &json) const { return globals.at(json); }

  Store parseStore(const Json &json) const {
    return {globals.at(json.at("global")), parseTensorType(manifest, json.at("type"))};
  }

  Function parseFunction(const Json &json) const {
    return {json.at("name"),
            parseList(json, "inputs", &Parser::parsePort),
            parseList(json, "outputs", &Parser::parsePort),
            parseList(json, "loads", &Parser::parseLoad),
            parseList(json, "stores", &Parser::parseStore),
            functions.optional(json, "prepare"),
            parseList(json, "subsets", &Parser::parseSubset),
            json.value("loops", false),
            json.value("across_batch", false)};
  }

  Entry parseEntry(const Json &json) const {
    return {json.at("name"), functions.at(json.at("function")),
            functions.optional(json, "gradient"), functions.optional(json, "backward")};
  }

  Computation parseComputation(const Json &json) const {
    return {
        json.at("name"),
        parseEnum<Computation::Kind>(json.at("kind"), {"entry", "loss", "prediction", "training"}),
        json.at("owner"), json.at("fingerprint"), json.at("settings").get<std::set<std::string>>()};
  }

  Stage parseStage(const Json &json) const {
    Stage stage;
    stage.name = json.at("stage");
    for (const auto &[name, value] : member(json, "arguments").items()) {
      if (value.contains("dim"))
        stage.dims[name] = dims.at(value["dim"]);
      else if (value.contains("field"))
        stage.fields[name] = value["field"];
      else
        stage.constants[name] = parseConstant(value);
    }
    stage.results = json.at("results");
    return stage;
  }

  static Show parseShow(const Json &json) {
    return {json.at("guess"), json.at("text"), optionalMember<std::string>(json, "at")};
  }

  static TaskOption parseOption(const std::string &name, const Json &json) {
    return {"--" + name,
            json.at("help"),
            parseElement(json),
            json.at("default"),
            optionalMember<double>(json, "least"),
            optionalMember<double>(json, "most"),
            member(json, "choices"),
            "--" + name};
  }

  Task parseTask(const Json &json) const {
    Task task{json.at("name"),
              json.value("batch", 1),
              json.value("carry_memory", false),
              functions.optional(json, "gradient").value_or(-1),
              functions.optional(json, "update").value_or(-1),
              functions.optional(json, "evaluate").value_or(-1),
              parseList(json, "stages", &Parser::parseStage),
              json.contains("show") ? std::optional(parseShow(json["show"])) : std::nullopt};
    task.trains = json.contains("evaluate");
    for (const auto &[name, option] : member(json, "options").items())
      task.options.push_back(parseOption(name, option));
    if (auto rate = std::ranges::find(task.options, "--optimizer.rate", &TaskOption::port);
        rate != task.options.end() && !json["options"].contains("rate"))
      rate->flag = "--rate";
    task.accumulate = functions.optional(json, "accumulate");
    task.adapts = json.value("adapts", false);
    task.predict = functions.optional(json, "predict");
    for (const auto &[name, kind] : member(json, "metrics").items())
      task.metrics[name] = parseEnum<MetricKind>(
          kind, {"mean", "perplexity", "ratio", "pearson", "spearman", "matthews", "f1", "span_f1",
                 "exact_match", "answer_f1", "micro_f1", "macro_f1", "set_match"});
    task.epochs = json.value("epochs", task.epochs);
    if (json.contains("keep"))
      task.keep = {json["keep"].at("metric"), json["keep"].at("highest")};
    task.patience = optionalMember<int64_t>(json, "patience");
    task.plateaus = optionalMember<int64_t>(json, "plateaus");
    return task;
  }

  Names dims, globals, functions;
  Manifest manifest;
};

} // namespace

bool Subset::sizes(const TensorType &type) const {
  return std::ranges::find_first_of(type.dims, followers) != type.dims.end();
}

const Subset &Function::subsetOf(DimId dim) const {
  return *std::ranges::find(subsets, dim, &Subset::dim);
}

Adapter parseAdapter(const Json &json) {
  return {json.at("rank"), json.at("alpha"), json.at("inputs"),
          json.value("trained", std::set<std::string>())};
}

Manifest parseManifest(const Json &json) {
  if (json.at("version") != kManifestVersion)
    fail<std::logic_error>("the manifest has version {}, and this runtime reads version {}",
                           json["version"].dump(), kManifestVersion);
  return Parser(json).take();
}

TensorType parseTensorType(const Manifest &manifest, const Json &json) {
  TensorType type{.element = parseElement(json),
                  .batched = json.value("batched", false),
                  .panel = json.value("panel", int64_t{0}),
                  .paddedDims = json.value("padded_dims", size_t{1}),
                  .stored = storedTypeNamed(json.value("stored", "f32")).value(),
                  .along = json.value("along", 0U)};
  for (const Json &name : json.at("dims")) {
    auto dim = std::ranges::find(manifest.dims, name.get<std::string>(), &Dim::name);
    if (dim == manifest.dims.end())
      fail<std::logic_error>("the manifest uses the dimension {} without declaring it",
                             name.dump());
    type.dims.push_back(static_cast<DimId>(dim - manifest.dims.begin()));
  }
  return type;
}

} // namespace weft::runtime
