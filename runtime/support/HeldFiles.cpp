#include "runtime/support/HeldFiles.h"

#include <array>
#include <fcntl.h>
#include <map>
#include <unistd.h>

namespace weft::runtime {
namespace {

/// The largest page of any machine, so that each file can be mapped.
constexpr size_t kHeldAlignment = size_t{64} << 10;
constexpr uint64_t kHeldMagic = 0x31646c6874666577; // "wefthld1"

/// One for each file ends the program. They are read backwards, for as long as they have the magic.
struct HeldEntry {
  HeldFile file;
  std::array<char, 104> name;
  uint64_t magic;
};

const std::map<Path, HeldFile> &heldFiles() {
  static const std::map<Path, HeldFile> all = [] {
    std::map<Path, HeldFile> found;
    int program = open(thisProgram().c_str(), O_RDONLY | O_CLOEXEC);
    HeldEntry entry{};
    for (off_t at = lseek(program, 0, SEEK_END);
         pread(program, &entry, sizeof(entry), at -= sizeof(entry)) == sizeof(entry) &&
         entry.magic == kHeldMagic && entry.name.back() == 0;)
      found[Path(kHeldFolder) / entry.name.data()] = entry.file;
    close(program);
    return found;
  }();
  return all;
}

} // namespace

bool holdsFiles() { return !heldFiles().empty(); }

std::optional<HeldFile> findHeldFile(const Path &path) {
  if (path.parent_path() != kHeldFolder || !heldFiles().contains(path))
    return std::nullopt;
  return heldFiles().at(path);
}

void appendHeldFiles(const Path &program, std::span<const Path> files) {
  File output(program, O_WRONLY | O_APPEND);
  std::string entries;
  for (const Path &path : files) {
    MappedFile contents(path);
    output.write(std::string(-file_size(program) % kHeldAlignment, 0));
    HeldEntry entry{
        {static_cast<int64_t>(file_size(program)), contents.bytes().size()}, {}, kHeldMagic};
    path.filename().string().copy(entry.name.data(), entry.name.size() - 1);
    output.write(contents.bytes());
    entries.append(reinterpret_cast<const char *>(&entry), sizeof(entry));
  }
  output.write(entries);
}

} // namespace weft::runtime
