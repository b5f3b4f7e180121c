#include "runtime/support/Output.h"

#include "runtime/support/Messages.h"

#include <unistd.h>
#include <zlib.h>

namespace weft::runtime {
namespace fs = std::filesystem;

constexpr std::string_view kSealMark = " Weft replaces this file only while it has the checksum ";

void checkOutput(const Path &path, const OutputKind &kind) {
  std::error_code unknown;
  if (!fs::exists(path, unknown))
    return;
  if (!fs::is_regular_file(path))
    fail("{}: cannot write: it is not an ordinary file", path.string());
  if (MappedFile file(path); !file.bytes().empty() && !kind.recognises(file.bytes()))
    fail("{}: is not {}, so it is left as it is; move it, or choose another output", path.string(),
         kind.noun);
}

Path claimOutput(const Path &path, const OutputKind &kind) {
  checkOutput(path, kind);
  constexpr int kMaxLinks = 40;
  Path target = path;
  std::error_code unknown;
  for (int links = 0; fs::is_symlink(target, unknown); ++links) {
    if (links == kMaxLinks)
      fail("{}: cannot write: its links lead in a circle", path.string());
    target = target.parent_path() / fs::read_symlink(target);
  }
  if (access(fs::absolute(target).parent_path().c_str(), W_OK) != 0)
    failSystem(path.string(), "write");
  return target;
}

void writeOutput(const Path &path, const OutputKind &kind, std::string_view bytes) {
  writeFile(claimOutput(path, kind), bytes);
}

std::string checksumOf(std::string_view bytes) {
  const auto *data = reinterpret_cast<const Bytef *>(bytes.data());
  return formatted("{:08x}{:08x}", crc32_z(0, data, bytes.size()),
                   adler32_z(1, data, bytes.size()));
}

std::string withSeal(std::string text, std::string_view comment) {
  if (!text.ends_with('\n'))
    text += '\n';
  text.append(comment).append(kSealMark);
  return text + checksumOf(text) + "\n";
}

bool hasSeal(std::string_view text) { return text.rfind(kSealMark) != std::string_view::npos; }

bool isEditedSinceSeal(std::string_view text) {
  size_t mark = text.rfind(kSealMark);
  if (mark == std::string_view::npos)
    return false;
  size_t end = mark + kSealMark.size();
  return text.substr(end) != checksumOf(text.substr(0, end)) + "\n";
}

} // namespace weft::runtime
