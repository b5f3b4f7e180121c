#include "runtime/support/Files.h"

#include "runtime/support/HeldFiles.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Slack.h"

#include <algorithm>
#include <fcntl.h>
#include <random>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::runtime {

static size_t pageBytes() { return sysconf(_SC_PAGESIZE); }

const Path &thisProgram() {
  static const Path program = [] {
    std::error_code gone;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives it so
    return std::filesystem::canonical(reinterpret_cast<const char *>(getauxval(AT_EXECFN)), gone);
  }();
  return program;
}

std::string extensionOf(const Path &file) {
  std::string extension = (file.extension() == ".gz" ? file.stem() : file).extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char byte) { return std::tolower(byte); });
  return extension;
}

bool isPresent(const Path &path) { return findHeldFile(path) || exists(path); }

bool isFolder(const Path &path) {
  return (path == kHeldFolder && holdsFiles()) || is_directory(path);
}

File::File(const Path &path, int flags)
    : fd(open((flags == O_RDONLY && findHeldFile(path) ? thisProgram() : path).c_str(),
              flags | O_CLOEXEC, 0666)),
      filePath(path) {
  if (fd < 0)
    failSystem(path.string(), (flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

File File::temporary() {
  File file;
  if (!std::getenv("TMPDIR") && !is_directory(Path(P_tmpdir))) {
    file.fd = memfd_create("weft", MFD_CLOEXEC);
    return file;
  }
  std::string name = std::filesystem::temp_directory_path() / "weft-XXXXXX";
  file.fd = mkostemp(name.data(), O_CLOEXEC);
  if (file.fd < 0)
    failSystem(name, "create a temporary file (TMPDIR chooses the folder)");
  file.filePath = name;
  unlink(name.c_str());
  return file;
}

File::~File() {
  if (fd >= 0)
    close(fd);
}

static bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written >= 0)
      bytes.remove_prefix(written);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

void File::write(std::string_view bytes) const {
  if (!writeAll(fd, bytes))
    failSystem(filePath.string(), "write");
}

void File::sync() const {
  if (fsync(fd) != 0)
    failSystem(filePath.string(), "write");
}

MappedFile::MappedFile(const Path &path) : MappedFile(File(path, O_RDONLY)) {}

MappedFile::MappedFile(const File &file) {
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode))
    fail("{}: is not a regular file", file.path().string());
  auto [offset, size] =
      findHeldFile(file.path()).value_or(HeldFile{0, static_cast<size_t>(status.st_size)});
  size_t margin = std::max(pageBytes(), kSlackBytes);
  void *start = mmap(nullptr, size + 3 * margin, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    failSystem(file.path().string(), "map");
  char *data = static_cast<char *>(start) + margin;
  if (size > 0 && mmap(data, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.descriptor(), offset) ==
                      MAP_FAILED) {
    munmap(start, size + 3 * margin);
    failSystem(file.path().string(), "map");
  }
  region = {data - margin, size + 3 * margin};
  contents = {data, size};
}

MappedFile::~MappedFile() {
  if (!region.empty())
    munmap(const_cast<char *>(region.data()), region.size());
}

void Spool::write(std::string_view bytes) {
  constexpr size_t kBlockBytes = size_t{1} << 20;
  if (pending.size() + bytes.size() < kBlockBytes) {
    pending += bytes;
    return;
  }
  file.write(pending);
  file.write(bytes);
  pending.clear();
}

MappedFile Spool::finish() {
  file.write(pending);
  return MappedFile(file);
}

constexpr std::string_view kDraftPrefix = "weft-", kDraftSuffix = ".partial";
constexpr size_t kDraftDigits = 16;

/// Its name is new, so it replaces nothing, and two writers never share one.
static File createDraft(const Path &destination) {
  std::error_code unknown;
  if (is_other(destination, unknown) || is_directory(destination, unknown))
    fail("{}: cannot write: it is not an ordinary file", destination.string());
  if (access(absolute(destination).parent_path().c_str(), W_OK) != 0)
    failSystem(destination.string(), "write");
  std::random_device random;
  return File(destination.parent_path() /
                  formatted("{}{:08x}{:08x}{}", kDraftPrefix, random(), random(), kDraftSuffix),
              O_WRONLY | O_CREAT | O_EXCL);
}

bool AtomicFile::isDraft(const Path &path) {
  std::string stem = path.stem();
  return path.extension() == kDraftSuffix && stem.starts_with(kDraftPrefix) &&
         stem.size() == kDraftPrefix.size() + kDraftDigits &&
         stem.find_first_not_of("0123456789abcdef", kDraftPrefix.size()) == std::string::npos;
}

AtomicFile::AtomicFile(const Path &path) : destination(path), draft(createDraft(path)) {}

AtomicFile::~AtomicFile() { unlink(draft.path().c_str()); }

void AtomicFile::write(std::string_view bytes) const {
  if (!writeAll(draft.descriptor(), bytes))
    failSystem(destination.string(), "write");
}

void AtomicFile::commit() const {
  if (fsync(draft.descriptor()) != 0 || rename(draft.path().c_str(), destination.c_str()) != 0)
    failSystem(destination.string(), "write");
  File(std::filesystem::absolute(destination).parent_path(), O_RDONLY).sync();
}

std::string readFile(const Path &path) { return std::string(MappedFile(path).bytes()); }

void writeFile(const Path &path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void createFolder(const Path &path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error)
    fail("{}: cannot create this folder: {}", path.string(), error.message());
}

void dropPages(std::string_view mapped) {
  size_t page = pageBytes(), skip = -reinterpret_cast<uintptr_t>(mapped.data()) % page;
  if (mapped.size() >= skip + page)
    madvise(const_cast<char *>(mapped.data()) + skip, (mapped.size() - skip) / page * page,
            MADV_DONTNEED);
}

} // namespace weft::runtime
