#include "runtime/native/Program.h"

#include <nlohmann/json.hpp>

namespace weft::runtime {

using nlohmann::json;

namespace {

Launch parseLaunch(const json &entry) {
  Launch launch;
  launch.routine = entry.at("routine");
  launch.origin = entry.at("origin");
  launch.perExample = entry.at("per_example");
  launch.inputs = entry.at("inputs");
  launch.parts = entry.at("parts");
  entry.at("products").get_to(launch.products);
  for (const json &size : entry.at("sizes"))
    launch.sizes.push_back({.type = size.at("type"), .ofExample = size.at("of_example")});
  for (const json &axis : entry.at("axes"))
    launch.axes.push_back(
        {.size = axis.contains("size") ? std::optional(axis.at("size").get<int>()) : std::nullopt,
         .fixed = axis.value("fixed", 0),
         .tile = axis.at("tile"),
         .inOrder = axis.at("in_order")});
  for (const json &operand : entry.at("operands"))
    launch.operands.push_back({.type = operand.at("type"),
                               .accumulates = operand.at("accumulates"),
                               .inParts = operand.at("in_parts")});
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
  for (const json &type : native.at("types"))
    program.types.push_back(parseTensorType(manifest, type));
  for (const json &launch : native.at("launches"))
    program.launches.push_back(parseLaunch(launch));
  for (const json &function : native.at("functions"))
    program.functions.push_back(parseFunction(function));
  return program;
}

} // namespace weft::runtime
