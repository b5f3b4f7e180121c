#include "runtime/weights/CheckRecord.h"

#include "runtime/support/Messages.h"
#include "runtime/support/Output.h"

#include <sys/stat.h>

namespace weft::runtime {

/// Empty if the user has no cache.
static Path recordFolder() {
  if (const char *cache = std::getenv("XDG_CACHE_HOME"); cache && *cache)
    return Path(cache) / "weft/checked";
  const char *home = std::getenv("HOME");
  return home && *home ? Path(home) / ".cache/weft/checked" : Path();
}

void CheckRecord::addFile(const File &file, std::time_t now) {
  // The coarsest file systems count in these.
  constexpr time_t kTickSeconds = 2;
  struct stat status{};
  hasSettled &=
      fstat(file.descriptor(), &status) == 0 && status.st_ctim.tv_sec + kTickSeconds < now;
  appendFormatted(identities, "{} {}\n", status.st_dev, status.st_ino);
  // Unlike the time of modification, that of change cannot be set back.
  appendFormatted(versions, "{} {}.{} {}.{}\n", status.st_size, status.st_mtim.tv_sec,
                  status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

void CheckRecord::addFilesOf(const CheckRecord &other) {
  identities += other.identities;
  versions += other.versions;
  hasSettled &= other.hasSettled;
}

void CheckRecord::checkOnce(std::string_view name, const std::function<void()> &check) const {
  Path folder = recordFolder();
  if (!hasSettled || folder.empty()) {
    check();
    return;
  }
  Path path = folder / checksumOf(identities + std::string(name));
  std::string record = identities + versions + std::string(name);
  auto attempt = [](const auto &action) {
    try {
      return action();
    } catch (const UserError &) {
      return false;
    }
  };
  if (attempt([&] { return readFile(path) == record; }))
    return;
  check();
  attempt([&] {
    createFolder(folder);
    writeFile(path, record);
    return true;
  });
}

} // namespace weft::runtime
