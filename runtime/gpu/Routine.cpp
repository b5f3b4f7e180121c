#include "runtime/gpu/Routine.h"

#include <cstring>
#include <nlohmann/json.hpp>
#include <zlib.h>

namespace weft::runtime {

using nlohmann::json;

static Count parseCount(const json &entry) {
  return {.factor = entry.at("factor"), .sizes = entry.at("sizes")};
}

static LibraryCall::Factor parseFactor(const json &entry) {
  return {.operand = entry.at("operand"), .termsInner = entry.at("terms_inner")};
}

static std::string unpack(const char *packed, uLong packedBytes, uLong bytes) {
  std::string source(bytes, '\0');
  if (uncompress(reinterpret_cast<Bytef *>(source.data()), &bytes,
                 reinterpret_cast<const Bytef *>(packed), packedBytes) != Z_OK)
    throw std::logic_error("a kernel's source is damaged");
  return source;
}

int64_t Count::of(std::span<const int32_t> values, int64_t unit) const {
  int64_t count = factor;
  for (int size : sizes)
    if (__builtin_mul_overflow(count, (values[size] + unit - 1) / unit * unit, &count))
      return INT64_MAX;
  return count;
}

RoutineCode parseRoutine(const char *text) {
  json entry = json::parse(text);
  if (!entry.contains("source_bytes"))
    return {.library = LibraryCall{.rows = parseCount(entry.at("rows")),
                                   .columns = parseCount(entry.at("columns")),
                                   .terms = parseCount(entry.at("terms")),
                                   .tall = parseFactor(entry.at("tall")),
                                   .wide = parseFactor(entry.at("wide"))}};
  KernelCode kernel{.name = entry.at("name"),
                    .source = unpack(text + std::strlen(text) + 1, entry.at("packed_bytes"),
                                     entry.at("source_bytes")),
                    .threads = entry.at("threads"),
                    .owners = entry.at("owners"),
                    .sharedBytes = entry.at("shared_bytes"),
                    .stageBytes = entry.value("stage_bytes", 0),
                    .mostStages = entry.value("most_stages", 1)};
  for (const json &room : entry.at("workspace"))
    kernel.workspace.push_back(parseCount(room));
  return {.kernel = std::move(kernel)};
}

} // namespace weft::runtime
