#include "runtime/io/Npy.h"

#include "runtime/io/TextReader.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <fmt/ranges.h>
#include <utf8proc.h>

namespace weft::runtime {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

static uint64_t unsignedIn(std::string_view bytes, bool isBigEndian) {
  uint64_t value = 0;
  for (size_t byte = 0; byte < bytes.size(); ++byte)
    value = value << 8 | static_cast<uint8_t>(bytes[isBigEndian ? byte : bytes.size() - 1 - byte]);
  return value;
}

NpyFile::NpyFile(const Path &path) : path(path), file(path) {
  std::string_view rest = file.bytes();
  constexpr size_t kStart = kNpyMagic.size() + 2;
  if (!rest.starts_with(kNpyMagic) || rest.size() < kStart + 4)
    fail("{}: is not an array that numpy.save wrote", path.string());
  size_t lengthBytes = rest[kNpyMagic.size()] == 1 ? 2 : 4;
  size_t length = unsignedIn(rest.substr(kStart, lengthBytes), /*isBigEndian=*/false);
  rest.remove_prefix(kStart + lengthBytes);
  if (length > rest.size())
    fail("{}: is cut off", path.string());
  data = rest.substr(length);
  parseHeader(rest.substr(0, length));
}

void NpyFile::parseHeader(std::string_view header) {
  constexpr size_t kMostAxes = 32;
  auto valueOf = [&](std::string_view key) {
    std::string_view rest = header.substr(std::min(header.find(key), header.size()));
    return rest.substr(std::min(rest.find_first_not_of("': ", key.size()), rest.size()));
  };
  std::string_view type = valueOf("'descr");
  type = type.substr(0, type.find('\''));
  if (type.size() > 2) {
    isBigEndian = type[0] == '>';
    kind = type[1];
    uint16_t size = 0;
    std::from_chars(type.begin() + 2, type.end(), size);
    itemBytes = size_t{size} * (kind == 'U' ? 4 : 1);
  }
  bool isNumber = std::string_view("biuf").find(kind) != std::string_view::npos &&
                  std::has_single_bit(itemBytes) && itemBytes <= 8 &&
                  (kind != 'f' || itemBytes > 1);
  if (!isNumber && (kind != 'U' || itemBytes == 0))
    fail("{}: has the type '{:.20}'; save plain numbers or texts, with one array for each column",
         path.string(), type);

  std::string_view sizes = valueOf("'shape");
  sizes = sizes.substr(0, sizes.find(')'));
  for (const char *next = sizes.begin(); (next = std::find_if(next, sizes.end(), [](char c) {
                                            return c >= '0' && c <= '9';
                                          })) != sizes.end();)
    next = std::from_chars(next, sizes.end(), shape.emplace_back()).ptr;
  if (shape.empty() || shape.size() > kMostAxes || std::ranges::count(shape, 0) > 0)
    fail("{}: has the shape ({}), and needs a row for each record", path.string(),
         fmt::join(shape, ", "));

  bool isByColumns = valueOf("'fortran_order").starts_with("True");
  auto bytes = static_cast<int64_t>(itemBytes);
  strides.resize(shape.size());
  for (size_t step = 0; step < shape.size(); ++step) {
    size_t axis = isByColumns ? step : shape.size() - 1 - step;
    strides[axis] = bytes;
    if (__builtin_mul_overflow(bytes, shape[axis], &bytes) || bytes > std::ssize(data))
      fail("{}: is cut off", path.string());
  }
  if (std::cmp_greater(bytes / shape.front(), kMaxRecordBytes))
    fail("{}: a row has more than {}, the limit for one record", path.string(),
         formatBytes(kMaxRecordBytes));
}

Json NpyFile::slice(size_t axis, int64_t offset) const {
  if (axis == shape.size())
    return element(offset);
  Json::array_t list;
  list.reserve(shape[axis]);
  for (int64_t index = 0; index < shape[axis]; ++index)
    list.push_back(slice(axis + 1, offset + index * strides[axis]));
  return list;
}

Json NpyFile::element(int64_t offset) const {
  std::string_view bytes = data.substr(offset, itemBytes);
  if (kind == 'U') {
    std::string text;
    for (uint64_t point = 0;
         !bytes.empty() && (point = unsignedIn(bytes.substr(0, 4), isBigEndian)) != 0;
         bytes.remove_prefix(4)) {
      if (!utf8proc_codepoint_valid(static_cast<int32_t>(point)))
        fail("{}: holds a text that is not Unicode", path.string());
      std::array<uint8_t, 4> encoded{};
      text.append(encoded.begin(),
                  encoded.begin() +
                      utf8proc_encode_char(static_cast<int32_t>(point), encoded.data()));
    }
    return text;
  }
  uint64_t bits = unsignedIn(bytes, isBigEndian);
  if (kind == 'b')
    return bits != 0;
  if (kind == 'u')
    return bits;
  if (size_t spare = 64 - 8 * itemBytes; kind == 'i')
    return static_cast<int64_t>(bits << spare) >> spare;
  double real = itemBytes == 8   ? std::bit_cast<double>(bits)
                : itemBytes == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                 : fromHalf(StoredType::F16, static_cast<uint16_t>(bits));
  return std::isnan(real) ? Json() : Json(real);
}

std::string npyHeader(Element element, std::span<const int64_t> shape) {
  constexpr size_t kAlignment = 64, kStart = kNpyMagic.size() + 4;
  const char *type = element == Element::Real ? "<f4" : (element == Element::Int ? "<i4" : "|b1");
  std::string header = formatted("{{'descr': '{}', 'fortran_order': False, 'shape': ({},), }}",
                                 type, fmt::join(shape, ", "));
  header.resize((kStart + header.size()) / kAlignment * kAlignment + kAlignment - kStart, ' ');
  header.back() = '\n';
  std::string start = {1, 0, static_cast<char>(header.size()),
                       static_cast<char>(header.size() >> 8)};
  return std::string(kNpyMagic) + start + header;
}

} // namespace weft::runtime
