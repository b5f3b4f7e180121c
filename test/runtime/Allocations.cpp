#include "test/runtime/Support.h"

#include <atomic>

static std::atomic<int64_t> allocations;

int64_t weft::runtime::countAllocations() { return allocations; }

void *operator new(size_t bytes) {
  ++allocations;
  if (void *block = std::malloc(bytes))
    return block;
  throw std::bad_alloc();
}

void operator delete(void *block) noexcept { std::free(block); }
void operator delete(void *block, size_t) noexcept { std::free(block); }
