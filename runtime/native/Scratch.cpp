// The allocator that Halide's code calls for a tile's scratch memory.

#include "runtime/Buffer.h"
#include "runtime/support/Error.h"
#include "runtime/support/Messages.h"

#include <cstdlib>
#include <vector>

namespace weft::runtime {
namespace {

/// Blocks start this far apart within a page, so that streams through them use different cache
/// sets.
constexpr size_t kStagger = 5 * Buffer::kAlignment;

struct Block {
  Buffer buffer;
  void *lent = nullptr;
};

/// Every tile asks for the same few blocks, so they stay in the cache of the thread that owns them.
std::vector<Block> &blocksOfThread() {
  thread_local std::vector<Block> blocks;
  return blocks;
}

void *lend(size_t bytes) {
  std::vector<Block> &blocks = blocksOfThread();
  size_t index = 0;
  while (index < blocks.size() && blocks[index].lent)
    ++index;
  if (index == blocks.size())
    blocks.emplace_back();
  size_t start = index * kStagger;
  return blocks[index].lent =
             static_cast<char *>(blocks[index].buffer.reserve(start + bytes)) + start;
}

} // namespace
} // namespace weft::runtime

extern "C" void *halide_malloc(void * /*context*/, size_t x) {
  try {
    return weft::runtime::lend(x);
  } catch (const weft::runtime::UserError &error) {
    // A kernel has no way to unwind.
    weft::runtime::tell(std::string("error: ") + error.what());
    std::_Exit(1);
  }
}

extern "C" void halide_free(void * /*context*/, void *ptr) {
  for (weft::runtime::Block &block : weft::runtime::blocksOfThread())
    if (block.lent == ptr)
      block.lent = nullptr;
}
