#include "runtime/session/Pages.h"

#include "runtime/HostBytes.h"
#include "runtime/support/Slack.h"

#include <bit>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::runtime {

constexpr size_t kLeastMappedBytes = size_t{256} << 10;
/// Half of a mapping is in use, so here its last huge page wastes an eighth at most.
constexpr size_t kLeastBytesForHugePages = size_t{32} << 20;

/// Each is a mapping of every range that shares it, and Linux allows a process 65,530.
constexpr size_t kMostSharedRuns = 4;

static size_t bytesOfPage() { return sysconf(_SC_PAGESIZE); }

/// Pages that any number of ranges can map, and that never change.
struct Pages::Block {
  explicit Block(std::span<const char> contents)
      : size(contents.size()),
        address(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) {
    if (address == MAP_FAILED)
      refuseHostBytes(size, hostBytesInUse);
    std::memcpy(address, contents.data(), size);
    mprotect(address, size, PROT_READ);
    // The pages stay, but count as resident only where they are read.
    madvise(address, size, MADV_DONTNEED);
  }
  Block(const Block &) = delete;
  ~Block() { munmap(address, size); }

  size_t size;
  void *address;
};

Pages::~Pages() {
  if (!mapping.empty())
    munmap(mapping.data(), mapping.size());
  hostBytesInUse -= size;
}

void Pages::grow(size_t bytes) {
  if (!mapping.empty() && bytes <= size)
    return;
  size_t others = hostBytesInUse - size;
  if (!fitsOnHost(bytes, others))
    refuseHostBytes(bytes, others);
  if (size_t padded = bytesOfPage() + bytes + kSlackBytes; padded > mapping.size()) {
    // Several mappings cannot be remapped as one.
    if (!shared.empty()) {
      *this = copy(size, bytes);
      return;
    }
    size_t length = std::max(std::bit_ceil(padded), kLeastMappedBytes);
    void *start = mapping.empty() ? mmap(nullptr, length, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                                  : mremap(mapping.data(), mapping.size(), length, MREMAP_MAYMOVE);
    if (start == MAP_FAILED)
      refuseHostBytes(bytes, others);
    madvise(start, length, length < kLeastBytesForHugePages ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    mapping = {static_cast<char *>(start), length};
  }
  hostBytesInUse += bytes - size;
  size = bytes;
}

void Pages::shrink(size_t bytes) {
  bytes = std::clamp(bytes, sharedBytes(), size);
  size_t kept = bytes + -bytes % bytesOfPage();
  if (kept < size)
    madvise(data() + kept, size - kept, MADV_DONTNEED);
  hostBytesInUse -= std::exchange(size, bytes) - bytes;
}

size_t Pages::sharedBytes() const {
  size_t bytes = 0;
  for (const Run &run : shared)
    bytes += run.second;
  return bytes;
}

void Pages::appendShared(const Run &run) {
  // With no old size, this maps the same pages once more.
  if (mremap(run.first->address, 0, run.second, MREMAP_MAYMOVE | MREMAP_FIXED,
             data() + sharedBytes()) == MAP_FAILED)
    fail<MemoryError>("out of memory: the pages of a KV cache cannot be mapped again");
  shared.push_back(run);
}

void Pages::freeze(size_t bytes) {
  if (bytes <= sharedBytes())
    return;
  size_t start = shared.size() < kMostSharedRuns ? sharedBytes() : 0;
  auto block = std::make_shared<const Block>(std::span(data() + start, bytes - start));
  if (start == 0)
    shared.clear();
  appendShared({std::move(block), bytes - start});
}

Pages Pages::copy(size_t bytes, size_t capacity) const {
  Pages other;
  other.grow(capacity);
  size_t whole = bytes - bytes % bytesOfPage();
  for (const auto &[block, used] : shared)
    if (size_t left = whole - other.sharedBytes(); left > 0)
      other.appendShared({block, std::min(used, left)});
  size_t start = other.sharedBytes();
  std::memcpy(other.data() + start, data() + start, bytes - start);
  return other;
}

Pages Pages::share(size_t bytes) {
  freeze(bytes - bytes % bytesOfPage());
  return copy(bytes, bytes);
}

/// A whole page is slack, so that shared ones begin at the start of the data.
char *Pages::data() const { return mapping.data() + bytesOfPage(); }

} // namespace weft::runtime
