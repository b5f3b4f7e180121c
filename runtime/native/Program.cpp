#include "runtime/native/Program.h"

#include <nlohmann/json.hpp>

namespace weft::runtime {

using nlohmann::json;

namespace {

std::optional<int> parseIndex(const json &entry, const char *key) {
  return entry.contains(key) ? std::optional(entry.at(key).get<int>()) : std::nullopt;
}

Launch::Length parseLength(const json &entry) {
  return {.size = parseIndex(entry, "size"), .fixed = entry.value("fixed", 0)};
}

Launch::Operand parseOperand(const json &entry) {
  std::vector<Launch::Level> layout;
  for (const json &level : entry.value("layout", json::array()))
    layout.push_back({.length = parseLength(level),
                      .axis = parseIndex(level, "axis"),
                      .unit = level.value("unit", 1)});
  return {.type = entry.at("type"),
          .accumulates = entry.at("accumulates"),
          .inParts = entry.at("in_parts"),
          .continues = entry.at("continues"),
          .layout = std::move(layout)};
}

Launch parseLaunch(const json &entry) {
  Launch launch;
  launch.routine = entry.at("routine");
  launch.origin = entry.at("origin");
  launch.perExample = entry.at("per_example");
  launch.inputs = entry.at("inputs");
  launch.parts = entry.at("parts");
  launch.prefetchBytes = entry.at("prefetch_bytes");
  entry.at("products").get_to(launch.products);
  for (const json &size : entry.at("sizes"))
    launch.sizes.push_back({.type = size.at("type"), .ofExample = size.at("of_example")});
  for (const json &axis : entry.at("axes"))
    launch.axes.push_back(
        {.length = parseLength(axis), .tile = axis.at("tile"), .inOrder = axis.at("in_order")});
  for (const json &operand : entry.at("operands"))
    launch.operands.push_back(parseOperand(operand));
  return launch;
}

NativeFunction parseFunction(const json &entry) {
  NativeFunction function;
  entry.at("launches").get_to(function.launches);
  function.finishedStores.resize(function.launches.size());
  for (int store = 0; size_t launch : entry.at("last_uses"))
    function.finishedStores.at(launch).push_back(store++);
  entry.at("literals").get_to(function.literals);
  for (const json &slot : entry.at("slots")) {
    auto &rooms = function.slots.emplace_back();
    for (const json &room : slot)
      rooms.push_back({.type = room.at("type"), .copies = room.at("copies")});
  }
  return function;
}

} // namespace

Program parseProgram(std::string_view manifestJson, std::string_view nativeJson) {
  Manifest manifest = parseManifest(json::parse(manifestJson));
  json native = json::parse(nativeJson);
  Program program;
  program.precision = native.at("precision");
  program.findsNan = native.at("finds_nan");
  program.usesLibrary = native.at("uses_library");
  for (const json &type : native.at("types"))
    program.types.push_back(parseTensorType(manifest, type));
  for (const json &launch : native.at("launches"))
    program.launches.push_back(parseLaunch(launch));
  for (const json &function : native.at("functions"))
    program.functions.push_back(parseFunction(function));
  return program;
}

} // namespace weft::runtime
