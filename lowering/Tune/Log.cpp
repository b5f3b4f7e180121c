#include "lowering/Tune/Log.h"

#include "llvm/Support/MemoryBuffer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace json = llvm::json;

namespace weft::tune {

constexpr int64_t kLogVersion = 1;

Log::Log(const Path &path, json::Object subject) : path(path) {
  std::error_code unknown;
  if (std::filesystem::is_other(path, unknown))
    refuse("cannot write: it is not an ordinary file");
  isNew = !std::filesystem::exists(std::filesystem::symlink_status(path, unknown));
  // A lock of this kind belongs to the process, so children that outlive it do not keep it.
  file = open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (file < 0)
    refuse(std::string("cannot write: ") + strerror(errno));
  subject["type"] = "start";
  subject["version"] = kLogVersion;
  if (lockf(file, F_TLOCK, 0) != 0)
    refuse("another run is writing this log");
  readEarlier(subject);
  if (std::filesystem::is_empty(path))
    heading = std::move(subject);
}

Log::~Log() {
  if (std::error_code ignored; heading && isNew)
    std::filesystem::remove(path, ignored);
  close(file);
}

void Log::refuse(const std::string &reason) const {
  throw std::runtime_error(path.string() + ": " + reason);
}

void Log::readEarlier(const json::Object &first) {
  auto buffer = llvm::MemoryBuffer::getOpenFile(file, path.string(), -1, true, /*IsVolatile=*/true);
  if (!buffer)
    refuse("cannot read: " + buffer.getError().message());
  llvm::StringRef text = (*buffer)->getBuffer();
  if (text.empty())
    return;
  llvm::StringRef whole = text.take_front(text.rfind('\n') + 1);
  for (llvm::StringRef line : llvm::split(whole.rtrim(), '\n')) {
    std::optional<json::Value> record = llvm::expectedToOptional(json::parse(line));
    if (!record || !record->getAsObject())
      refuse(
          llvm::formatv("line {0} is no record of tuning; name another --log", earlier.size() + 1));
    earlier.push_back(std::move(*record->getAsObject()));
  }
  for (const char *key : {"type", "version", "model", "target", "workload"})
    if (const json::Value *found = earlier.front().get(key); !found || *found != *first.get(key))
      refuse(
          llvm::formatv("this log has another {0}, {1}, and this run has {2}; remove it, or name "
                        "another -o or --log",
                        key, found ? *found : nullptr, *first.get(key)));
  earlier.erase(earlier.begin());
  if (ftruncate(file, static_cast<off_t>(whole.size())) != 0)
    refuse(std::string("cannot write: ") + strerror(errno));
}

void Log::write(json::Object record) {
  std::string line = llvm::formatv("{0}\n", json::Value(std::move(record)));
  if (::write(file, line.data(), line.size()) != std::ssize(line))
    refuse("cannot write: the disk may be full");
}

void Log::append(json::Object record) {
  if (heading)
    write(*std::exchange(heading, std::nullopt));
  write(std::move(record));
}

} // namespace weft::tune
