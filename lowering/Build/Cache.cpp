#include "lowering/Build/Cache.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/xxhash.h"

#include <map>
#include <random>
#include <unistd.h>

namespace weft {

namespace fs = std::filesystem;

Cache::Cache(Path folder, llvm::ArrayRef<Path> tools) : folder(std::move(folder)) {
  for (const Path &tool : tools)
    identity += llvm::formatv("{0} {1} ", fs::file_size(tool),
                              fs::last_write_time(tool).time_since_epoch().count());
}

Path Cache::entry(llvm::StringRef kind, llvm::ArrayRef<llvm::StringRef> ingredients) const {
  llvm::BLAKE3 hash;
  hash.update(identity);
  for (llvm::StringRef ingredient : ingredients) {
    hash.update(std::to_string(ingredient.size()) + ":");
    hash.update(ingredient);
  }
  fs::create_directories(folder / kind.str());
  return folder / kind.str() / llvm::toHex(hash.final<16>(), /*LowerCase=*/true);
}

bool Cache::isWritable(const Path &folder) {
  return llvm::all_of(std::array{kKernels, kPrograms}, [&](llvm::StringRef kind) {
    std::error_code error;
    fs::create_directories(folder / kind.str(), error);
    return !error && access((folder / kind.str()).c_str(), W_OK | X_OK) == 0;
  });
}

static std::string checksumPath(const Path &entry) { return entry.string() + ".sum"; }

/// A program that has lost its permission to run is damaged too.
static std::optional<std::string> checksumOf(const Path &path) {
  auto contents = llvm::MemoryBuffer::getFile(path.string());
  if (!contents)
    return std::nullopt;
  return llvm::formatv("{0:x} {1}", llvm::xxh3_64bits((*contents)->getBuffer()),
                       llvm::sys::fs::can_execute(path.string()));
}

bool Cache::holds(const Path &entry) {
  std::error_code ignored;
  fs::last_write_time(checksumPath(entry), fs::file_time_type::clock::now(), ignored);
  auto stored = llvm::MemoryBuffer::getFile(checksumPath(entry));
  return stored && checksumOf(entry) == (*stored)->getBuffer();
}

namespace {

/// An entry with its checksum, and any drafts that killed builds left of it.
struct Family {
  std::vector<Path> files;
  uintmax_t bytes = 0;
  fs::file_time_type used = fs::file_time_type::min();
};

/// The folder may be one of the user's, so only names that `entry` could give count.
void addFamilies(const Path &folder, std::map<Path, Family> &families) {
  static const llvm::Regex kOwnName(R"(^([0-9a-f]{32})(\.sum|\.draft-[0-9a-f]+(\.o)?)?$)");
  std::error_code error;
  for (const fs::directory_entry &file : fs::directory_iterator(folder, error)) {
    std::string name = file.path().filename();
    llvm::SmallVector<llvm::StringRef> parts;
    uintmax_t bytes = file.file_size(error);
    if (error || !kOwnName.match(name, &parts))
      continue;
    Family &family = families[folder / parts[1].str()];
    family.files.push_back(file.path());
    family.bytes += bytes;
    family.used = std::max(family.used, file.last_write_time(error));
  }
}

} // namespace

void Cache::trim(uintmax_t bytes) const {
  std::map<Path, Family> found;
  for (llvm::StringRef kind : {kKernels, kPrograms})
    addFamilies(folder / kind.str(), found);
  auto families = llvm::to_vector_of<Family, 0>(llvm::make_second_range(found));
  std::ranges::sort(families, std::greater(), &Family::used);
  auto recent = fs::file_time_type::clock::now() - std::chrono::hours(1);
  uintmax_t total = 0;
  std::error_code ignored;
  for (const Family &family : families) {
    total += family.bytes;
    if (total > bytes && family.used < recent)
      for (const Path &file : family.files)
        fs::remove(file, ignored);
  }
}

Path Cache::draftOf(const Path &path) {
  // Containers that share a cache may also share process numbers.
  return llvm::formatv("{0}.draft-{1:x-}", path.string(), std::random_device()()).str();
}

std::error_code Cache::publish(const Path &draft, const Path &entry) {
  auto write = [&](llvm::raw_ostream &file) {
    file << checksumOf(draft).value_or("");
    return llvm::Error::success();
  };
  if (llvm::Error error = llvm::writeToOutput(checksumPath(entry), write))
    return llvm::errorToErrorCode(std::move(error));
  return llvm::sys::fs::rename(draft.string(), entry.string());
}

} // namespace weft
