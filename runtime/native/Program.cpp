#include "runtime/native/Program.h"

#include <algorithm>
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

Launch::View parseView(const json &entry) {
  constexpr std::array kKinds = {"whole", "before", "after", "last", "row"};
  const auto *kind = std::ranges::find(kKinds, entry.at("kind").get<std::string>());
  return {.kind = static_cast<Launch::View::Kind>(kind - kKinds.begin()),
          .depth = entry.at("depth"),
          .loop = entry.at("loop"),
          .type = entry.at("type")};
}

Launch::Level parseLevel(const json &entry) {
  return {.length = parseLength(entry),
          .axis = parseIndex(entry, "axis"),
          .unit = entry.value("unit", 1)};
}

Launch::Listing parseListing(const json &entry) {
  constexpr std::array kKinds = {"range", "blocks", "groups", "scattered", "touched"};
  const auto *kind = std::ranges::find(kKinds, entry.at("kind").get<std::string>());
  return {.kind = static_cast<Launch::Listing::Kind>(kind - kKinds.begin()),
          .input = entry.at("input"),
          .by = parseLevel(entry.at("by")),
          .along = parseLevel(entry.at("along")),
          .unit = entry.at("unit"),
          .block = entry.at("block")};
}

Launch::Operand parseOperand(const json &entry) {
  std::vector<Launch::Level> layout;
  for (const json &level : entry.value("layout", json::array()))
    layout.push_back(parseLevel(level));
  return {.type = entry.at("type"),
          .accumulates = entry.at("accumulates"),
          .inParts = entry.at("in_parts"),
          .continues = entry.at("continues"),
          .layout = std::move(layout),
          .view = entry.contains("view") ? std::optional(parseView(entry["view"])) : std::nullopt};
}

Launch parseLaunch(const json &entry) {
  Launch launch;
  launch.routine = entry.at("routine");
  launch.origin = entry.at("origin");
  launch.perExample = entry.at("per_example");
  launch.inputs = entry.at("inputs");
  launch.parts = entry.at("parts");
  launch.prefetchBytes = entry.at("prefetch_bytes");
  if (entry.contains("when"))
    launch.when = entry.at("when").get<int>();
  if (entry.contains("listing"))
    launch.listing = parseListing(entry.at("listing"));
  launch.bottleneck = entry.value("bottleneck", "");
  entry.at("products").get_to(launch.products);
  for (const json &size : entry.at("sizes"))
    launch.sizes.push_back({.type = size.at("type"), .ofExample = size.at("of_example")});
  for (const json &axis : entry.at("axes"))
    launch.axes.push_back({.length = parseLength(axis),
                           .tile = axis.at("tile"),
                           .inOrder = axis.at("in_order"),
                           .outer = axis.at("outer")});
  for (const json &operand : entry.at("operands"))
    launch.operands.push_back(parseOperand(operand));
  return launch;
}

std::vector<NativeFunction::Room> parseRooms(const json &entry) {
  std::vector<NativeFunction::Room> rooms;
  for (const json &room : entry.at("rooms"))
    rooms.push_back({.slot = room.at("slot"),
                     .type = room.at("type"),
                     .copies = room.at("copies"),
                     .first = room.value("first", 0),
                     .last = room.value("last", 0)});
  return rooms;
}

NativeFunction::Subset parseSubset(const json &entry, const Manifest &manifest,
                                   const Function &signature, std::span<const TensorType> types) {
  auto dim = std::ranges::find(manifest.dims, entry.at("dim").get<std::string>(), &Dim::name);
  const Subset &own = signature.subsetOf(static_cast<DimId>(dim - manifest.dims.begin()));
  NativeFunction::Subset subset{
      .dim = own.dim, .condition = entry.at("condition"), .rooms = parseRooms(entry)};
  for (int type = 0; type < std::ssize(types); ++type)
    if (own.sizes(types[type]))
      subset.types.push_back(type);
  return subset;
}

NativeFunction parseFunction(const json &entry) {
  NativeFunction function;
  entry.at("launches").get_to(function.launches);
  function.finishedStores.resize(function.launches.size());
  for (int store = 0; size_t launch : entry.at("last_uses"))
    function.finishedStores.at(launch).push_back(store++);
  entry.at("literals").get_to(function.literals);
  function.slots = entry.at("slots");
  function.rooms = parseRooms(entry);
  for (const json &loop : entry.at("loops"))
    function.loops.push_back({.positions = loop.at("positions"),
                              .reverse = loop.at("reverse"),
                              .depth = loop.at("depth"),
                              .first = loop.at("first"),
                              .end = loop.at("end")});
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
  for (const json &entry : native.at("launches")) {
    Launch &launch = program.launches.emplace_back(parseLaunch(entry));
    for (Launch::Operand &operand : launch.operands)
      operand.elementBytes = static_cast<int64_t>(program.types[operand.type].elementBytes());
    const Launch::Operand &result = launch.operands.back();
    launch.isShared =
        launch.perExample && !program.types[result.type].batched && !result.accumulates;
  }
  for (const json &entry : native.at("functions")) {
    const Function &signature = manifest.functions.at(program.functions.size());
    NativeFunction &function = program.functions.emplace_back(parseFunction(entry));
    function.decodes = signature.loops;
    for (const json &subset : entry.at("subsets"))
      function.subsets.push_back(parseSubset(subset, manifest, signature, program.types));
  }
  return program;
}

} // namespace weft::runtime
