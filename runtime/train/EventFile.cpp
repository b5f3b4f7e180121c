#include "runtime/train/EventFile.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <fcntl.h>

namespace weft::runtime {
namespace {

enum class Wire : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

// The numbers of fields in Event, Summary, Summary.Value and SessionLog.
constexpr int kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5, kSessionLog = 7;
constexpr int kValue = 1, kTag = 1, kSimpleValue = 2, kStatus = 1, kStatusStart = 1;

constexpr std::string_view kEventsPrefix = "events.out.tfevents.", kEventsSuffix = ".weft";

double secondsNow() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void putVarint(std::string &bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

template <typename Number>
void putFixed(std::string &bytes, Number value) {
  bytes.append(std::bit_cast<std::array<char, sizeof(Number)>>(value).data(), sizeof(Number));
}

void putKey(std::string &bytes, int field, Wire wire) {
  putVarint(bytes, field * 8 + static_cast<int>(wire));
}

void putBytes(std::string &bytes, int field, std::string_view first, std::string_view rest = "") {
  putKey(bytes, field, Wire::Bytes);
  putVarint(bytes, first.size() + rest.size());
  bytes.append(first).append(rest);
}

/// CRC-32C, which zlib lacks, masked as TFRecord asks.
uint32_t recordChecksum(std::string_view bytes) {
  uint32_t sum = UINT32_MAX;
  for (unsigned char byte : bytes) {
    sum ^= byte;
    for (int bit = 0; bit < 8; ++bit)
      sum = (sum >> 1) ^ ((sum & 1) * 0x82f63b78U);
  }
  return std::rotr(~sum, 15) + 0xa282ead8U;
}

} // namespace

EventFile::EventFile(const Path &folder, int64_t firstStep)
    : file(folder / formatted("{}{:.6f}{}", kEventsPrefix, secondsNow(), kEventsSuffix),
           O_WRONLY | O_CREAT | O_APPEND) {
  writeEvent(0, kFileVersion, "brain.Event:2");
  std::string start;
  putKey(start, kStatus, Wire::Varint);
  putVarint(start, kStatusStart);
  writeEvent(firstStep, kSessionLog, start);
}

bool EventFile::isIn(const Path &folder) {
  return std::ranges::any_of(std::filesystem::directory_iterator(folder), [](const auto &entry) {
    return entry.path().filename().string().starts_with(kEventsPrefix) &&
           entry.path().extension() == kEventsSuffix;
  });
}

void EventFile::add(std::string_view prefix, std::string_view name, double value) {
  scalar.clear();
  putBytes(scalar, kTag, prefix, name);
  putKey(scalar, kSimpleValue, Wire::Fixed32);
  putFixed(scalar, static_cast<float>(value));
  putBytes(summary, kValue, scalar);
}

void EventFile::endStep(int64_t step) {
  writeEvent(step, kSummary, summary);
  summary.clear();
}

void EventFile::writeEvent(int64_t step, int field, std::string_view contents) {
  event.clear();
  putKey(event, kWallTime, Wire::Fixed64);
  putFixed(event, secondsNow());
  putKey(event, kStep, Wire::Varint);
  putVarint(event, step);
  putBytes(event, field, contents);

  record.clear();
  putFixed(record, uint64_t{event.size()});
  putFixed(record, recordChecksum(record));
  record += event;
  putFixed(record, recordChecksum(event));
  file.write(record);
}

} // namespace weft::runtime
