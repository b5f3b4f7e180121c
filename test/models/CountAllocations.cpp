// Preloaded into a program, this prints how often it asked for memory.

#include <cstdio>
#include <sys/syscall.h>
#include <unistd.h>

static long requests;

template <typename Result>
static Result counted(Result result) {
  __atomic_fetch_add(&requests, 1, __ATOMIC_RELAXED);
  return result;
}

[[gnu::destructor]] static void report() { std::fprintf(stderr, "\n%ld\n", requests); }

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);

void *malloc(size_t bytes) noexcept { return counted(__libc_malloc(bytes)); }
void *calloc(size_t count, size_t bytes) noexcept { return counted(__libc_calloc(count, bytes)); }
void *realloc(void *block, size_t bytes) noexcept { return counted(__libc_realloc(block, bytes)); }
void *aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return counted(__libc_memalign(alignment, bytes));
}
long mmap(void *start, size_t bytes, int protection, int flags, int file, off_t offset) {
  return counted(syscall(SYS_mmap, start, bytes, protection, flags, file, offset));
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
