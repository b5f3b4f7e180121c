#include "runtime/commands/Description.h"

#include "runtime/session/Selection.h"
#include "runtime/support/Messages.h"
#include "runtime/weights/Narrow.h"

namespace weft::runtime {
namespace {

/// Null while a size is yet to be learned.
Json countParameters(const Session &session) {
  const Manifest &manifest = session.manifest();
  int64_t count = 0;
  for (int parameter : globalsWith(manifest, Global::Role::Parameter)) {
    if (isBalance(manifest.globals[parameter].name))
      continue;
    int64_t elements = elementCount(session.shapeOf(parameter));
    if (elements == 0 && std::ranges::any_of(manifest.globals[parameter].type.dims, [&](DimId dim) {
          return manifest.dims[dim].kind == Dim::Kind::Learned;
        }))
      return nullptr;
    count += elements;
  }
  return count;
}

Json describePorts(const Manifest &manifest, const std::vector<Port> &ports) {
  constexpr std::array kElements = {"real", "int", "bool"};
  Json list = Json::array();
  for (const Port &port : ports) {
    if (port.source != Port::Source::Caller)
      continue;
    Json json = {{"name", port.name},
                 {"element", kElements[static_cast<int>(port.type.element)]},
                 {"dims", Json::array()}};
    for (DimId dim : port.type.dims)
      json["dims"].push_back(manifest.dims[dim].name);
    if (port.range)
      json["range"] = manifest.dims[*port.range].name;
    list.push_back(std::move(json));
  }
  return list;
}

Json describeTask(const Manifest &manifest, const Task &task) {
  int function = task.trains ? task.evaluate : *task.predict;
  Json json = {
      {"name", task.name},
      {"inputs",
       describePorts(manifest,
                     manifest.functions[task.gradient >= 0 ? task.gradient : function].inputs)},
      {"batch", task.batch},
      {"epochs", task.epochs},
      {"carry_memory", task.carryMemory},
      {"stages", namesOf(task.stages)}};
  if (task.keep)
    json["keep"] = {{"metric", task.keep->metric}, {"highest", task.keep->highest}};
  if (task.predict) {
    std::vector<Port> outputs = manifest.functions[*task.predict].outputs;
    // Those with a full stop steer the decode steps.
    std::erase_if(outputs,
                  [](const Port &port) { return port.name.find('.') != std::string::npos; });
    json["predicts"] = describePorts(manifest, outputs);
  }
  return json;
}

Json describeCode(const CodeSummary &code) {
  Json json = {{"target", code.target}, {"precision", code.precision}};
  if (code.cpus.empty()) {
    json["devices"] = code.devices;
    if (code.library)
      json["library"] = code.library->empty() ? Json() : Json(*code.library);
  } else {
    json["cpus"] = code.cpus;
    json["chosen"] = code.chosenCpu.empty() ? Json() : Json(code.chosenCpu);
  }
  return json;
}

Json describeParameters(const Session &session) {
  Json shapes = Json::object();
  for (int parameter : globalsWith(session.manifest(), Global::Role::Parameter))
    if (const std::string &name = session.manifest().globals[parameter].name; !isBalance(name))
      shapes[name] = session.shapeOf(parameter);
  return shapes;
}

/// The type of each parameter that is not in f32.
Json describeStorage(const Manifest &manifest) {
  Json types = Json::object();
  for (const Global &global : manifest.globals)
    if (global.role == Global::Role::Parameter && global.type.stored != StoredType::Word)
      types[global.name] = nameOf(global.type.stored);
  return types;
}

std::string formatStorage(const Json &model) {
  std::map<std::string, size_t> counts;
  for (const auto &[name, shape] : model["shapes"].items())
    ++counts[model["storage"].value(name, nameOf(StoredType::Word))];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto &[type, count] : counts)
    parts.push_back(formatted("{} in {}", count, type));
  return formatted("tensors {}\n", fmt::join(parts, ", "));
}

/// As the language declares them.
std::string formatPorts(const Json &ports) {
  std::vector<std::string> declarations;
  for (const Json &port : ports) {
    std::string element = port.value("range", port["element"].get<std::string>());
    std::vector<std::string> dims = port["dims"];
    std::string type =
        dims.empty() ? element
                     : formatted("{}[{}]", element == "real" ? "" : element, fmt::join(dims, ", "));
    declarations.push_back(port["name"].get<std::string>() + ": " + type);
  }
  return formatted("({})", fmt::join(declarations, ", "));
}

std::string formatTask(const Json &task) {
  std::string text =
      formatted("task {}{}", task["name"].get<std::string>(), formatPorts(task["inputs"]));
  if (task.contains("predicts"))
    text += " -> " + formatPorts(task["predicts"]);
  text += ", batch " + task["batch"].dump();
  if (task["epochs"] != 1)
    text += ", epochs " + task["epochs"].dump();
  if (task["carry_memory"] == true)
    text += ", carries memory";
  if (task.contains("keep"))
    text += formatted(", keeps {} {}", task["keep"]["highest"] == true ? "highest" : "lowest",
                      task["keep"]["metric"].get<std::string>());
  std::vector<std::string> stages = task["stages"];
  return stages.empty() ? text : formatted("{}, stages {}", text, fmt::join(stages, ", "));
}

std::string formatDeviceCode(const Json &code) {
  std::string text = formatted(
      "code {} for {}{}\n", code["precision"].get<std::string>(), code["target"].get<std::string>(),
      code["devices"].empty() ? "; this machine has no device for it" : "");
  for (int index = 0; const Json &name : code["devices"])
    text += formatted("device {} {}\n", index++, printable(name.get<std::string>()));
  if (auto library = code.find("library"); library != code.end())
    text += formatted("library {}\n", library->is_null() ? "cuBLASLt is missing"
                                                         : printable(library->get<std::string>()));
  return text;
}

std::string formatCode(const Json &code) {
  if (code.contains("devices"))
    return formatDeviceCode(code);
  std::vector<std::string> cpus = code["cpus"];
  return formatted("code {} for {}; {}\n", code["precision"].get<std::string>(),
                   fmt::join(cpus, ", "),
                   code["chosen"].is_null() ? "this CPU cannot run it"
                                            : "using " + code["chosen"].get<std::string>());
}

} // namespace

Json describeEntry(const Manifest &manifest, const Entry &entry) {
  const Function &function = manifest.functions[entry.function];
  Json json = {{"name", entry.name},
               {"inputs", describePorts(manifest, function.inputs)},
               {"outputs", describePorts(manifest, function.outputs)}};
  if (entry.backward)
    json["backward"] = true;
  return json;
}

Json describeModel(const Session &session) {
  const Manifest &manifest = session.manifest();
  Json json = {{"model", manifest.model},
               {"parameters", countParameters(session)},
               {"shapes", describeParameters(session)},
               {"settings", toJson(manifest.settings)},
               {"entries", Json::array()},
               {"tasks", Json::array()}};
  if (Json storage = describeStorage(manifest); !storage.empty())
    json["storage"] = std::move(storage);
  for (const Entry &entry : manifest.entries)
    json["entries"].push_back(describeEntry(manifest, entry));
  for (const Task &task : manifest.tasks)
    json["tasks"].push_back(describeTask(manifest, task));
  if (std::optional<CodeSummary> code = session.engine().describeCode())
    json["code"] = describeCode(*code);
  return json;
}

std::string formatEntry(const Json &entry) {
  return formatted("entry {}{} -> {}", entry["name"].get<std::string>(),
                   formatPorts(entry["inputs"]), formatPorts(entry["outputs"]));
}

std::string formatModel(const Json &model) {
  std::string text =
      formatted("model {}\nparameters {}\n", printable(model["model"].get<std::string>()),
                model["parameters"].is_null() ? "depend on learned sizes; give --weights"
                                              : model["parameters"].dump());
  if (model.contains("storage"))
    text += formatStorage(model);
  if (model.contains("code"))
    text += formatCode(model["code"]);
  for (const auto &[name, value] : model["settings"].items())
    text += formatted("setting {} = {}\n", name, value.dump());
  for (const Json &entry : model["entries"])
    text += formatEntry(entry) + "\n";
  for (const Json &task : model["tasks"])
    text += formatTask(task) + "\n";
  return text;
}

} // namespace weft::runtime
