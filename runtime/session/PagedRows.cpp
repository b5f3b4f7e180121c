#include "runtime/session/PagedRows.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace weft::runtime {

/// Each enlargement of a device's block ends the use of a recorded graph.
constexpr int64_t kLeastSpareRows = 128;

void PagedRows::makeRoom(int examples, std::span<const int32_t> added) {
  sequences.resize(std::max<size_t>(sequences.size(), examples));
  needs.clear();
  bool fits = block.data() != nullptr;
  for (size_t index = 0; Sequence &sequence : sequences) {
    // Once in as many rows as a window has, so that each row moves about once.
    if (sequence.first > 0 && sequence.first >= sequence.rows)
      slideToFront(sequence);
    needs.push_back(sequence.first + sequence.rows + (index < added.size() ? added[index] : 0));
    fits &= needs.back() <= sequence.room;
    if (!device)
      sequence.pages.grow(bytesOf(needs.back()));
    ++index;
  }
  if (device && !fits)
    enlargeRooms();
  oldStarts.clear();
  newStarts.clear();
  for (const Sequence &sequence : std::span(sequences).first(examples)) {
    oldStarts.push_back(startOf(sequence));
    newStarts.push_back(oldStarts.back() + sequence.rows * rowElements);
  }
}

int64_t PagedRows::startOf(const Sequence &sequence) const {
  if (device)
    return (sequence.roomStart + sequence.first) * rowElements;
  intptr_t distance =
      reinterpret_cast<intptr_t>(sequence.pages.data()) - reinterpret_cast<intptr_t>(address());
  return distance / static_cast<int64_t>(unitBytes(stored)) + sequence.first * rowElements;
}

void PagedRows::slideToFront(Sequence &sequence) {
  size_t bytes = bytesOf(sequence.rows), dropped = bytesOf(sequence.first);
  if (!device)
    std::memcpy(sequence.pages.data(), sequence.pages.data() + dropped, bytes);
  else if (size_t room = bytesOf(sequence.roomStart); bytes > 0)
    device->copy(block.data(), room, block.data(), room + dropped, bytes);
  sequence.first = 0;
}

/// All rooms get the same spare rows, so that a short sequence does not have the long ones copied
/// again and again.
void PagedRows::enlargeRooms() {
  std::vector<Sequence *> all;
  all.reserve(sequences.size() + waiting.size());
  for (Sequence &sequence : sequences)
    all.push_back(&sequence);
  for (Sequence &sequence : waiting) {
    all.push_back(&sequence);
    needs.push_back(sequence.rows);
  }
  int64_t needed = std::reduce(needs.begin(), needs.end()), count = std::ssize(needs);
  int64_t most = INT32_MAX / std::max<int64_t>(rowElements, 1);
  if (needed > most)
    fail("a memory would have {} elements on the device, and the limit for one tensor is 2^31 - 1; "
         "lower --batch or the sizes",
         needed * rowElements);
  int64_t spare = std::min(std::max(needed / count / 2, kLeastSpareRows), (most - needed) / count);
  bool isEmpty = std::ranges::all_of(all, [](const Sequence *s) { return s->rows == 0; });
  // If this fails, the block and the rooms still agree.
  DeviceBuffer larger;
  if (isEmpty) {
    larger = std::move(block);
    for (Sequence *sequence : all)
      sequence->room = 0;
  }
  larger.reserve(*device, bytesOf(needed + spare * count));
  for (int64_t index = 0, start = 0; Sequence *each : all) {
    Sequence &sequence = *each;
    if (size_t bytes = bytesOf(sequence.rows); bytes > 0)
      device->copy(larger.data(), bytesOf(start), block.data(),
                   bytesOf(sequence.roomStart + sequence.first), bytes);
    sequence.first = 0;
    sequence.roomStart = start;
    start += sequence.room = needs[index++] + spare;
  }
  block = std::move(larger);
}

void PagedRows::append(std::span<const int32_t> added, std::span<const int32_t> last) {
  sequences.resize(filled = added.size());
  for (size_t index = 0; Sequence &sequence : sequences) {
    int64_t dropped = int64_t{sequence.rows} + added[index] - last[index];
    if (dropped < 0)
      fail("a memory of {} rows is given {} more, and cannot then have {}", sequence.rows,
           added[index], last[index]);
    sequence.first += dropped;
    sequence.rows = last[index++];
  }
}

void PagedRows::keep(std::span<const int> examples) {
  size_t kept = 0;
  for (int example : examples)
    if (example < std::ssize(sequences))
      std::swap(sequences[kept++], sequences[example]);
  sequences.resize(kept);
  filled = std::min(filled, kept);
}

void PagedRows::fork(int from, int to, int64_t differing) {
  filled = std::max<size_t>(filled, to + 1);
  sequences.resize(std::max(sequences.size(), filled));
  Sequence &source = sequences[from], &target = sequences[to];
  if (target.rows != source.rows) {
    std::vector<int32_t> added(sequences.size());
    differing = added[to] = source.rows;
    target.first = target.rows = 0;
    makeRoom(static_cast<int>(sequences.size()), added);
    target.rows = source.rows;
  }
  int64_t shared = std::max<int64_t>(source.rows - differing, 0);
  size_t bytes = bytesOf(source.rows - shared);
  if (bytes > 0 && device)
    device->copy(block.data(), bytesOf(target.roomStart + target.first + shared), block.data(),
                 bytesOf(source.roomStart + source.first + shared), bytes);
  else if (bytes > 0)
    std::memcpy(target.pages.data() + bytesOf(target.first + shared),
                source.pages.data() + bytesOf(source.first + shared), bytes);
}

void PagedRows::select(std::span<const int64_t> ids) {
  if (std::ranges::equal(sequences, ids, {}, &Sequence::id))
    return;
  std::ranges::move(sequences, std::back_inserter(waiting));
  sequences.clear();
  for (int64_t id : ids) {
    Sequence &sequence = sequences.emplace_back(Sequence{.id = id});
    if (auto found = std::ranges::find(waiting, id, &Sequence::id); found != waiting.end()) {
      std::swap(sequence, *found);
      std::swap(*found, waiting.back());
      waiting.pop_back();
    }
  }
  filled = ids.size();
}

void PagedRows::shorten(int64_t id, int32_t rows) {
  select(std::array{id});
  Sequence &sequence = sequences.front();
  sequence.rows = rows;
  if (rows == 0)
    sequences.clear();
  else if (!device)
    sequence.pages.shrink(bytesOf(sequence.first + rows));
  select({});
}

void PagedRows::share(int64_t from, int64_t to, int32_t rows) {
  select(std::array{from, to});
  sequences[1].rows = 0;
  if (device) {
    makeRoom(2, std::array{0, rows});
    device->copy(block.data(), bytesOf(sequences[1].roomStart), block.data(),
                 bytesOf(sequences[0].roomStart), bytesOf(rows));
  } else {
    sequences[1].pages = sequences[0].pages.share(bytesOf(rows));
  }
  sequences[1].rows = rows;
  select({});
}

size_t PagedRows::bytesOfSequence(int64_t id) const {
  for (const std::vector<Sequence> *group : {&sequences, &waiting})
    if (auto found = std::ranges::find(*group, id, &Sequence::id); found != group->end())
      return bytesOf(found->rows);
  return 0;
}

size_t PagedRows::bytes() const {
  int64_t rows = 0;
  for (const std::vector<Sequence> *group : {&sequences, &waiting})
    for (const Sequence &sequence : *group)
      rows += sequence.rows;
  return bytesOf(rows);
}

void PagedRows::clear() {
  for (Sequence &sequence : sequences)
    sequence.first = sequence.rows = 0;
  filled = 0;
}

PackedRows PagedRows::pack() const {
  PackedRows packed;
  std::vector<int64_t> starts, counts;
  for (const Sequence &sequence : std::span(sequences).first(filled)) {
    packed.rows.push_back(sequence.rows);
    starts.push_back(startOf(sequence));
    counts.push_back(sequence.rows * rowElements);
  }
  if (filled > 0)
    packed.elements = gatherElements(device, address(), stored, starts, counts);
  return packed;
}

void PagedRows::assign(std::span<const int32_t> rows, std::span<const float> elements) {
  clear();
  if (rows.empty())
    return;
  makeRoom(static_cast<int>(rows.size()), rows);
  std::vector<uint16_t> halves(isHalf(stored) ? elements.size() : 0);
  for (size_t index = 0; index < halves.size(); ++index)
    halves[index] = toHalf(stored, elements[index]);
  std::span bytes = isHalf(stored) ? std::as_bytes(std::span(halves)) : std::as_bytes(elements);
  DeviceBuffer packed;
  if (device)
    device->upload(packed.reserve(*device, bytes.size()), bytes.data(), bytes.size());
  for (size_t index = 0, from = 0; index < rows.size(); from += bytesOf(rows[index++])) {
    const Sequence &sequence = sequences[index];
    size_t count = bytesOf(rows[index]);
    if (count > 0 && device)
      device->copy(block.data(), bytesOf(sequence.roomStart), packed.data(), from, count);
    else if (count > 0)
      std::memcpy(sequence.pages.data(), bytes.data() + from, count);
  }
  append(rows, rows);
}

std::vector<float> gatherElements(DeviceMemory *device, void *address, StoredType stored,
                                  Starts starts, std::span<const int64_t> counts) {
  auto unit = static_cast<int64_t>(unitBytes(stored));
  std::vector<float> elements(std::reduce(counts.begin(), counts.end()));
  std::vector<uint16_t> halves(isHalf(stored) ? elements.size() : 0);
  std::span bytes = isHalf(stored) ? std::as_writable_bytes(std::span(halves))
                                   : std::as_writable_bytes(std::span(elements));
  DeviceBuffer packed;
  if (device)
    packed.reserve(*device, bytes.size());
  for (size_t index = 0, to = 0; index < counts.size(); to += counts[index++] * unit) {
    int64_t from = starts[index] * unit, count = counts[index] * unit;
    if (count > 0 && device)
      device->copy(packed.data(), to, address, from, count);
    else if (count > 0)
      std::memcpy(bytes.data() + to, static_cast<const char *>(address) + from, count);
  }
  if (device) {
    device->download(packed.data(), bytes.data(), bytes.size());
    device->wait();
  }
  for (size_t index = 0; index < halves.size(); ++index)
    elements[index] = fromHalf(stored, halves[index]);
  return elements;
}

} // namespace weft::runtime
