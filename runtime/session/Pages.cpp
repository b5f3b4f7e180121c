#include "runtime/session/Pages.h"

#include "runtime/HostBytes.h"
#include "runtime/support/Slack.h"

#include <bit>
#include <sys/mman.h>

namespace weft::runtime {

constexpr size_t kLeastMappedBytes = size_t{256} << 10;
/// Half of a mapping is in use, so here its last huge page wastes an eighth at most.
constexpr size_t kLeastBytesForHugePages = size_t{32} << 20;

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
  if (size_t padded = bytes + 2 * kSlackBytes; padded > mapping.size()) {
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

char *Pages::data() const { return mapping.data() + kSlackBytes; }

} // namespace weft::runtime
