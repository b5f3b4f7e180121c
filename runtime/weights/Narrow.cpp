#include "runtime/weights/Narrow.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"

#include <cmath>
#include <cstring>

namespace weft::runtime {
namespace {

/// The places of all positions along the axes that are in a row, or along those that are not.
std::vector<int64_t> placesAlong(const ParameterStorage &storage, bool inRow) {
  std::vector<int64_t> places = {0};
  for (int axis = 0; axis < std::ssize(storage.shape); ++axis) {
    int64_t size = storage.shape[axis];
    int64_t count = std::ranges::binary_search(storage.along, axis) == inRow ? size : 1;
    std::vector<int64_t> finer;
    finer.reserve(places.size() * count);
    for (int64_t place : places)
      for (int64_t position = 0; position < count; ++position)
        finer.push_back(place * size + position);
    places = std::move(finer);
  }
  return places;
}

bool hasValidRows(const ParameterStorage &storage) {
  // No size in bytes that follows from so many elements overflows.
  constexpr int64_t kMostElements = int64_t{1} << 48;
  int64_t elements = 1;
  for (int64_t size : storage.shape)
    if (size < 1 || __builtin_mul_overflow(elements, size, &elements) || elements > kMostElements)
      return false;
  const std::vector<int> &along = storage.along;
  return !along.empty() && along.front() >= 0 && along.back() < std::ssize(storage.shape) &&
         std::ranges::adjacent_find(along, std::greater_equal()) == along.end() &&
         (storage.balance.empty() || isBalance(storage.balance));
}

std::optional<ParameterStorage> parseOneStorage(const Json &json) {
  try {
    std::optional<StoredType> type = storedTypeNamed(json.at("type").get<std::string>());
    if (!type || type == StoredType::Word || type == StoredType::Int8Blockwise)
      return std::nullopt;
    if (isHalf(*type))
      return ParameterStorage{*type};
    ParameterStorage storage{*type, json.at("shape"), json.at("along"), json.value("balance", "")};
    return hasValidRows(storage) ? std::optional(storage) : std::nullopt;
  } catch (const Json::exception &) {
    return std::nullopt;
  }
}

int64_t blockBytes(QuantizedRow row) {
  return int64_t{row.blockWords()} * QuantizedRow::kBytesInWord;
}

bool hasLevelsInRange(QuantizedRow row, const char *bytes) {
  for (int64_t block = 0; block < row.blocks(); ++block)
    for (int64_t run = 0; run < QuantizedRow::kBlock / QuantizedRow::kRun; ++run) {
      const char *grid = bytes + block * blockBytes(row) + 2 * run;
      if (static_cast<int8_t>(grid[1]) +
              QuantizedRow::kLargestNibble * static_cast<uint8_t>(grid[0]) >
          QuantizedRow::kLargestByte)
        return false;
    }
  return true;
}

void drawRow(QuantizedRow row, Random &random, char *bytes) {
  constexpr std::array<int8_t, 4> kEvenLevels = {16, -120, 16, -120};
  for (int64_t word = 0; word < row.scaleWord(); ++word) {
    uint64_t bits = random.bits();
    bool isGrid = row.type == StoredType::Int4 && word % row.blockWords() == 0;
    std::memcpy(bytes + word * QuantizedRow::kBytesInWord,
                isGrid ? static_cast<const void *>(kEvenLevels.data()) : &bits,
                QuantizedRow::kBytesInWord);
  }
  // A matmul then does not enlarge its activations.
  float scale = 1 / (QuantizedRow::kLargestByte * std::sqrt(static_cast<float>(row.length)));
  std::memcpy(bytes + row.scaleWord() * QuantizedRow::kBytesInWord, &scale, sizeof(scale));
}

} // namespace

ParameterStorage ParameterStorage::of(const Session &session, int parameter) {
  const Global &global = session.manifest().globals[parameter];
  ParameterStorage storage{global.type.stored};
  if (!isQuantized(storage.type))
    return storage;
  storage.shape = session.shapeOf(parameter);
  for (int axis = 0; axis < std::ssize(storage.shape); ++axis)
    if (global.type.isInRow(axis))
      storage.along.push_back(axis);
  if (global.of)
    storage.balance = session.manifest().globals[*global.of].name;
  return storage;
}

QuantizedRow ParameterStorage::row() const {
  QuantizedRow row{.type = type, .length = 1};
  for (int axis : along)
    row.length *= shape[axis];
  return row;
}

int64_t ParameterStorage::paddedBytes() const {
  constexpr auto kUnit = static_cast<int64_t>(Buffer::kAlignment);
  return (rows() * row().bytes() + kUnit - 1) / kUnit * kUnit;
}

std::vector<int64_t> ParameterStorage::rowStarts() const { return placesAlong(*this, false); }

std::vector<int64_t> ParameterStorage::rowOffsets() const { return placesAlong(*this, true); }

StorageByName parseStorage(const Json &json, const Path &path) {
  if (!json.is_null() && !json.is_object())
    fail("{}: expected an object in 'storage'", path.string());
  StorageByName storage;
  for (const auto &[name, entry] : json.items()) {
    std::optional<ParameterStorage> parsed = parseOneStorage(entry);
    if (!parsed)
      fail("{}: the storage of '{}' must have the 'type' bf16 or f16, or int8 or int4 with a "
           "'shape' and the axes of a row in 'along'",
           path.string(), name);
    storage[name] = std::move(*parsed);
  }
  return storage;
}

Json toJson(const StorageByName &storage) {
  Json json = Json::object();
  for (const auto &[name, one] : storage) {
    Json &entry = json[name] = {{"type", nameOf(one.type)}};
    if (isQuantized(one.type))
      entry.update({{"shape", one.shape}, {"along", one.along}});
    if (!one.balance.empty())
      entry["balance"] = one.balance;
  }
  return json;
}

const char *dtypeOf(StoredType type) {
  if (isHalf(type))
    return type == StoredType::Bf16 ? "BF16" : "F16";
  return isQuantized(type) ? "U8" : "F32";
}

StoredType storedTypeOf(const StoredTensor &tensor) {
  for (StoredType type : {StoredType::Bf16, StoredType::F16})
    if (tensor.dtype == dtypeOf(type))
      return type;
  return StoredType::Word;
}

bool readsQuantized(const Manifest &manifest) {
  return std::ranges::any_of(manifest.globals, [](const Global &global) {
    return global.role == Global::Role::Parameter && isQuantized(global.type.stored);
  });
}

std::string_view faultOfRows(const ParameterStorage &storage, std::string_view bytes) {
  QuantizedRow row = storage.row();
  for (int64_t index = 0, rows = storage.rows(); index < rows; ++index) {
    const char *start = bytes.data() + index * row.bytes();
    float scale = 0;
    std::memcpy(&scale, start + row.scaleWord() * QuantizedRow::kBytesInWord, sizeof(scale));
    if (!std::isfinite(scale))
      return "a row's scale is not finite";
    if (row.type == StoredType::Int4 && !hasLevelsInRange(row, start))
      return "a run has levels outside a signed byte";
  }
  return {};
}

std::vector<float> readReals(Session &session, int parameter) {
  ParameterStorage storage = ParameterStorage::of(session, parameter);
  std::span<const float> stored = session.read(parameter);
  if (storage.type == StoredType::Word)
    return {stored.begin(), stored.end()};
  std::vector<float> reals(elementCount(session.shapeOf(parameter)));
  const auto *bytes = reinterpret_cast<const char *>(stored.data());
  if (isHalf(storage.type)) {
    for (size_t index = 0; index < reals.size(); ++index) {
      uint16_t bits = 0;
      std::memcpy(&bits, bytes + index * sizeof(bits), sizeof(bits));
      reals[index] = fromHalf(storage.type, bits);
    }
    return reals;
  }
  QuantizedRow row = storage.row();
  std::vector<float> elements(row.length), balance(row.length, 1);
  if (std::optional<int> of = session.manifest().globals[parameter].of)
    std::ranges::copy(session.read(*of), balance.begin());
  std::vector<int64_t> offsets = storage.rowOffsets();
  for (int64_t start : storage.rowStarts()) {
    row.decode(bytes, elements.data());
    bytes += row.bytes();
    for (int64_t index = 0; index < row.length; ++index)
      reals[start + offsets[index]] = elements[index] * balance[index];
  }
  return reals;
}

void drawQuantized(Session &session, uint64_t seed) {
  for (int id : globalsWith(session.manifest(), Global::Role::Parameter)) {
    if (isBalance(session.manifest().globals[id].name))
      std::ranges::fill(session.write(id), 1.0F);
    ParameterStorage storage = ParameterStorage::of(session, id);
    if (!isQuantized(storage.type))
      continue;
    Random random(seed, Purpose::SyntheticInput, {id});
    auto *bytes = reinterpret_cast<char *>(session.write(id).data());
    for (int64_t index = 0, rows = storage.rows(); index < rows; ++index)
      drawRow(storage.row(), random, bytes + index * storage.row().bytes());
  }
}

} // namespace weft::runtime
