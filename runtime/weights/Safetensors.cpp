#include "runtime/weights/Safetensors.h"

#include "runtime/Buffer.h"
#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Output.h"
#include "runtime/support/StoredType.h"
#include "runtime/weights/Finite.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <fcntl.h>
#include <functional>
#include <set>

namespace weft::runtime {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr size_t kLengthBytes = sizeof(uint64_t);

/// 0 for a type that is unknown here, which matters only if the tensor is used.
int64_t elementBytes(const std::string &dtype) {
  static const std::map<std::string, int64_t> sizes = {
      {"F64", 8},  {"I64", 8}, {"U64", 8}, {"F32", 4}, {"I32", 4}, {"U32", 4}, {"F16", 2},
      {"BF16", 2}, {"I16", 2}, {"U16", 2}, {"I8", 1},  {"U8", 1},  {"BOOL", 1}};
  auto found = sizes.find(dtype);
  return found == sizes.end() ? 0 : found->second;
}

StoredType halfTypeOf(const StoredTensor &tensor) {
  return tensor.dtype == "F16" ? StoredType::F16 : StoredType::Bf16;
}

template <typename Stored, typename Convert>
void convertAll(std::string_view bytes, float *destination, Convert convert) {
  for (size_t offset = 0; offset < bytes.size(); offset += sizeof(Stored)) {
    Stored value;
    std::memcpy(&value, bytes.data() + offset, sizeof(Stored));
    *destination++ = convert(value);
  }
}

std::string_view findHeader(std::string_view file, const std::string &path) {
  if (file.starts_with("version https://git-lfs"))
    fail("{}: is a Git LFS pointer, not the weights; run 'git lfs pull'", path);
  if (file.size() <= kLengthBytes)
    fail("{}: is cut off: it has only {} bytes", path, file.size());
  if (file[kLengthBytes] != '{')
    fail("{}: is not a safetensors file", path);
  uint64_t length = 0;
  std::memcpy(&length, file.data(), kLengthBytes);
  if (length > kMaxHeaderBytes)
    fail("{}: its header has {} bytes, and the limit is {}", path, length, kMaxHeaderBytes);
  if (length > file.size() - kLengthBytes)
    fail("{}: is cut off: its header has {} bytes and the whole file {}", path, length,
         file.size());
  return file.substr(kLengthBytes, length);
}

bool isCountList(const Json &entry, const char *key) {
  return entry.contains(key) && entry[key].is_array() &&
         std::ranges::all_of(entry[key], [](const Json &count) {
           return count.is_number_unsigned() && count.get<int64_t>() >= 0;
         });
}

StoredTensor parseTensor(const std::string &name, const Json &entry, std::string_view data,
                         const std::string &path) {
  if (!isCountList(entry, "shape") || !isCountList(entry, "data_offsets") ||
      entry["data_offsets"].size() != 2 || entry["data_offsets"][0] > entry["data_offsets"][1] ||
      !entry.contains("dtype") || !entry["dtype"].is_string())
    fail("{}: tensor '{}' has no valid dtype, shape and data_offsets", path, name);
  size_t begin = entry["data_offsets"][0], end = entry["data_offsets"][1];
  if (end > data.size())
    fail("{}: is cut off, or its offsets leave the file: tensor '{}' ends at byte {} of {}", path,
         name, end, data.size());
  StoredTensor tensor{name, entry["dtype"], entry["shape"], data.substr(begin, end - begin), true};

  int64_t bytes = elementBytes(tensor.dtype);
  if (bytes == 0)
    return tensor;
  bool overflows = false;
  for (int64_t size : tensor.shape)
    overflows |= __builtin_mul_overflow(bytes, size, &bytes);
  if (overflows || bytes != std::ssize(tensor.bytes))
    fail("{}: tensor '{}' has {} bytes, which is not the size of {} {}", path, name,
         tensor.bytes.size(), tensor.dtype, formatShape(tensor.shape));
  return tensor;
}

void refuseOverlaps(std::vector<const StoredTensor *> tensors, const std::string &path) {
  std::erase_if(tensors, [](const StoredTensor *tensor) { return tensor->bytes.empty(); });
  std::ranges::sort(tensors, {}, [](const auto *tensor) { return tensor->bytes.data(); });
  for (size_t next = 1; next < tensors.size(); ++next)
    if (tensors[next - 1]->bytes.end() > tensors[next]->bytes.begin())
      fail("{}: tensors '{}' and '{}' overlap", path, tensors[next - 1]->name, tensors[next]->name);
}

void addMetadata(const Json &entry, Metadata &metadata) {
  for (const auto &[key, value] : entry.items())
    metadata[key] = value.is_string() ? value.get<std::string>() : value.dump();
}

[[noreturn]] void refuseNotFinite(const Path &path, const StoredTensor &tensor) {
  fail("{}: tensor '{}' is not finite: it holds a NaN or an infinity", path.string(), tensor.name);
}

} // namespace

std::optional<Metadata> metadataIn(std::string_view contents) {
  try {
    Metadata metadata;
    addMetadata(parseJson(findHeader(contents, ""), "")["__metadata__"], metadata);
    return metadata;
  } catch (const UserError &) {
    return std::nullopt;
  }
}

std::string formatShape(const Shape &shape) { return formatted("[{}]", fmt::join(shape, ", ")); }

StoredTensor StoredTensor::ofFloats(std::string name, Shape shape, const float *values) {
  StoredTensor tensor{std::move(name), "F32", std::move(shape), {}};
  tensor.bytes = {reinterpret_cast<const char *>(values), tensor.elementCount() * sizeof(float)};
  return tensor;
}

void StoredTensor::release() const {
  if (isMapped)
    dropPages(bytes);
}

int64_t elementCount(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Safetensors::Safetensors(const Path &path) : filePath(path) {
  if (path.extension() == ".json")
    addShards(path);
  else
    addFile(path);
}

Safetensors Safetensors::inFolder(const Path &folder, std::string_view stem) {
  Path single = folder / formatted("{}.safetensors", stem);
  Path index = single.string() + ".index.json";
  return Safetensors(!exists(single) && exists(index) ? index : single);
}

void Safetensors::addFile(const Path &path) {
  File opened(path, O_RDONLY);
  record.addFile(opened);
  std::string_view file = files.emplace_back(opened).bytes();
  std::string_view header = findHeader(file, path);
  std::string_view data = file.substr(kLengthBytes + header.size());
  std::vector<const StoredTensor *> added;
  Json entries = parseJson(header, path.string());
  for (const auto &[name, entry] : entries.items()) {
    if (name == "__metadata__") {
      addMetadata(entry, notes);
      continue;
    }
    auto [position, isNew] = byName.emplace(name, parseTensor(name, entry, data, path));
    if (!isNew)
      fail("{}: tensor '{}' is also in another shard", path.string(), name);
    added.push_back(&position->second);
  }
  refuseOverlaps(std::move(added), path);
}

void Safetensors::addShards(const Path &index) {
  Json shardOf = readJsonObject(index)["weight_map"];
  if (!shardOf.is_object())
    fail("{}: has no 'weight_map'", index.string());
  std::set<std::string> opened;
  for (const auto &[name, shard] : shardOf.items()) {
    if (!shard.is_string() || shard.get<std::string>().find('/') != std::string::npos)
      fail("{}: the shard {} is not a file in the same folder", index.string(), shard.dump());
    if (opened.insert(shard).second)
      addFile(index.parent_path() / shard.get<std::string>());
    if (!find(name))
      fail("{}: tensor '{}' is not in its shard {}", index.string(), name, shard.dump());
  }
}

const StoredTensor *Safetensors::find(const std::string &name) const {
  auto found = byName.find(name);
  return found == byName.end() ? nullptr : &found->second;
}

std::vector<float> Safetensors::readFloats(const StoredTensor &tensor) const {
  std::vector<float> values(tensor.elementCount());
  readFloats(tensor, values.data());
  return values;
}

void Safetensors::readFloats(const StoredTensor &tensor, float *destination) const {
  if (tensor.dtype == "F32")
    convertAll<float>(tensor.bytes, destination, std::identity());
  else if (tensor.dtype == "F64")
    convertAll<double>(tensor.bytes, destination, [](double x) { return static_cast<float>(x); });
  else if (tensor.dtype == "F16" || tensor.dtype == "BF16")
    convertAll<uint16_t>(tensor.bytes, destination, std::bind_front(fromHalf, halfTypeOf(tensor)));
  else
    fail("{}: tensor '{}' holds {}; expected F32, F16, BF16 or F64", filePath.string(), tensor.name,
         tensor.dtype);
  tensor.release();
  if (!areFinite(destination, tensor.elementCount()))
    refuseNotFinite(filePath, tensor);
}

void Safetensors::checkFinite(const StoredTensor &tensor) const {
  bool isShort = tensor.dtype == "F16" || tensor.dtype == "BF16";
  if (tensor.dtype != "F32" && !isShort) {
    readFloats(tensor);
    return;
  }
  // Pages are given back as they are read, so that the check adds nothing to the peak memory.
  constexpr size_t kChunkBytes = size_t{1} << 20;
  for (size_t offset = 0; offset < tensor.bytes.size(); offset += kChunkBytes) {
    std::string_view chunk = tensor.bytes.substr(offset, kChunkBytes);
    if (isShort ? !areFinite(halfTypeOf(tensor), chunk.data(), chunk.size() / sizeof(uint16_t))
                : !areFinite(chunk.data(), chunk.size() / sizeof(float)))
      refuseNotFinite(filePath, tensor);
    if (tensor.isMapped)
      dropPages(chunk);
  }
}

void Safetensors::checkOnce(const std::vector<const StoredTensor *> &tensors,
                            const std::function<void(const StoredTensor &)> &check) const {
  // Less takes about a millisecond.
  constexpr size_t kRecordedBytes = size_t{16} << 20;
  size_t bytes = 0;
  std::string name = "finite\n";
  for (const StoredTensor *tensor : tensors) {
    bytes += tensor->bytes.size();
    name += tensor->name + "\n";
  }
  auto checkAll = [&] {
    for (const StoredTensor *tensor : tensors)
      check(*tensor);
  };
  if (bytes < kRecordedBytes)
    checkAll();
  else
    record.checkOnce(name, checkAll);
}

void Safetensors::layOver(std::shared_ptr<const Safetensors> other, const std::string &prefix) {
  for (auto [name, tensor] : other->byName) {
    tensor.name = prefix + name;
    byName.emplace(prefix + name, std::move(tensor));
  }
  record.addFilesOf(other->record);
  below.push_back(std::move(other));
}

std::string checksumOfTensors(std::span<const StoredTensor> tensors) {
  Json all = Json::object();
  for (const StoredTensor &tensor : tensors) {
    all[tensor.name] = {tensor.dtype, tensor.shape, checksumOf(tensor.bytes)};
    tensor.release();
  }
  return checksumOf(all.dump());
}

std::string Safetensors::checksum() const {
  std::vector<StoredTensor> all;
  all.reserve(byName.size());
  for (const auto &[name, tensor] : byName)
    all.push_back(tensor);
  return checksumOfTensors(all);
}

bool Safetensors::hasChecksum(const std::string &expected) const {
  struct Differs : std::exception {};
  try {
    record.checkOnce("checksum " + expected, [&] {
      if (checksum() != expected)
        throw Differs();
    });
    return true;
  } catch (const Differs &) {
    return false;
  }
}

void writeSafetensors(const Path &path, std::vector<StoredTensor> tensors,
                      const Metadata &metadata) {
  // The format allows no gaps, so the tensors that would misalign their successors go last.
  std::ranges::sort(tensors, {}, [](const StoredTensor &tensor) {
    return std::pair(tensor.bytes.size() % Buffer::kAlignment != 0, std::string_view(tensor.name));
  });
  Json entries = {{"__metadata__", metadata}};
  size_t offset = 0;
  for (const StoredTensor &tensor : tensors) {
    entries[tensor.name] = {{"dtype", tensor.dtype},
                            {"shape", tensor.shape},
                            {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string header = entries.dump();
  header.append(-(kLengthBytes + header.size()) % Buffer::kAlignment, ' ');
  uint64_t length = header.size();

  AtomicFile file(path);
  file.write({reinterpret_cast<const char *>(&length), kLengthBytes});
  file.write(header);
  for (const StoredTensor &tensor : tensors) {
    file.write(tensor.bytes);
    tensor.release();
  }
  file.commit();
}

} // namespace weft::runtime
