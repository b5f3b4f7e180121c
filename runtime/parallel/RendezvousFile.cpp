#include "runtime/parallel/RendezvousFile.h"

#include "runtime/support/Messages.h"
#include "runtime/support/Output.h"

#include <atomic>
#include <cstdlib>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::runtime {
namespace {

/// The rendezvous file that this process has written, if any. The watchdog runs no destructors.
std::atomic<const char *> writtenFile;

void removeWrittenFile() {
  if (const char *path = writtenFile.exchange(nullptr))
    unlink(path);
}

} // namespace

RendezvousFile::RendezvousFile(const Path &folder, std::string_view job)
    : path(folder / (".ranks-" + checksumOf(job))) {}

RendezvousFile::~RendezvousFile() {
  if (writtenFile == path.c_str())
    removeWrittenFile();
}

void RendezvousFile::write(std::string_view text) {
  createFolder(path.parent_path());
  // Unlike an `AtomicFile`, it is private from its first moment.
  std::string draft = path.string() + "-XXXXXX";
  int descriptor = mkstemp(draft.data());
  if (descriptor < 0)
    failSystem(path.parent_path().string(), "write");
  close(descriptor);
  File(draft, O_WRONLY).write(text);
  std::filesystem::rename(draft, path);
  writtenFile = path.c_str();
  std::at_quick_exit(removeWrittenFile);
}

std::optional<std::string> RendezvousFile::read() const {
  // Opening the folder makes NFS forget that the file was missing.
  std::error_code ignored;
  std::filesystem::directory_iterator listing(path.parent_path(), ignored);
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0)
    return std::nullopt;
  File file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (fstat(file.descriptor(), &status) != 0 || status.st_uid != geteuid())
    fail("{}: belongs to another user, so it is not trusted", path.string());
  return std::string(MappedFile(file).bytes());
}

} // namespace weft::runtime
