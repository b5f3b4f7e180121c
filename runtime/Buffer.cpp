#include "runtime/Buffer.h"

#include "runtime/HostBytes.h"
#include "runtime/support/Slack.h"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::runtime {

constexpr size_t kLargeBytes = size_t{256} << 10, kHugePageBytes = size_t{2} << 20;

static size_t roundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

static std::span<char> allocateSmall(size_t bytes) {
  auto *start = static_cast<char *>(std::aligned_alloc(Buffer::kAlignment, bytes));
  if (!start)
    return {};
  std::memset(start, 0, bytes);
  return {start, bytes};
}

/// Starts on a huge page and ends on a small one, so that no memory is wasted. It takes over the
/// pages of `outgrown`, since clearing those costs far less than faulting in fresh ones.
static std::span<char> allocateLarge(size_t bytes, std::span<char> outgrown) {
  bytes = roundUp(bytes, sysconf(_SC_PAGESIZE));
  void *mapping = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return {};
  size_t skip = -reinterpret_cast<uintptr_t>(mapping) % kHugePageBytes;
  char *start = static_cast<char *>(mapping) + skip;
  if (skip > 0)
    munmap(mapping, skip);
  munmap(start + bytes, kHugePageBytes - skip);
  madvise(start, bytes, MADV_HUGEPAGE);
  if (!outgrown.empty() && mremap(outgrown.data(), outgrown.size(), bytes,
                                  MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
    return {};
  std::memset(start, 0, outgrown.size());
  return {start, bytes};
}

void *Buffer::reserve(size_t bytes) {
  if (!block.empty() && bytes <= capacity())
    return data();
  // A tensor over the keys grows in each decode step, and must not move in each.
  size_t roomy = std::max(bytes, capacity() + capacity() / 2);
  if (block.size() < kLargeBytes)
    release();
  size_t others = hostBytesInUse - block.size();
  std::span<char> grown;
  if (fitsOnHost(bytes, others)) {
    size_t padded = roundUp(others + roomy <= hostByteLimit() / 2 ? roomy : bytes, kAlignment) +
                    2 * kSlackBytes;
    grown = padded < kLargeBytes ? allocateSmall(padded) : allocateLarge(padded, block);
  }
  if (grown.empty())
    refuseHostBytes(bytes, others);
  hostBytesInUse += grown.size() - block.size();
  block = grown;
  return data();
}

void *Buffer::data() const { return block.empty() ? nullptr : block.data() + kSlackBytes; }

size_t Buffer::capacity() const { return block.empty() ? 0 : block.size() - 2 * kSlackBytes; }

void Buffer::release() {
  if (block.size() < kLargeBytes)
    std::free(block.data());
  else
    munmap(block.data(), block.size());
  hostBytesInUse -= block.size();
  block = {};
}

} // namespace weft::runtime
