#include "runtime/io/Parquet.h"

#include "runtime/support/Companions.h"
#include "runtime/support/Messages.h"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weft::runtime {

constexpr const char *kParquetReader = "weft-parquet";

bool isWholeParquet(int descriptor) {
  auto hasMagicAt = [&](off_t offset) {
    std::string bytes(kParquetMagic.size(), 0);
    return pread(descriptor, bytes.data(), bytes.size(), offset) > 0 && bytes == kParquetMagic;
  };
  struct stat status{};
  return fstat(descriptor, &status) == 0 && status.st_size > 2 * std::ssize(kParquetMagic) &&
         hasMagicAt(0) && hasMagicAt(status.st_size - std::ssize(kParquetMagic));
}

ParquetRows::ParquetRows(int descriptor, std::string name) : name(std::move(name)) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    failSystem(this->name, "read");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, descriptor, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, complaint.descriptor(), STDERR_FILENO);
  std::string reader = findCompanion(kParquetReader);
  if (reader.empty())
    reader = kParquetReader;
  std::array<char *, 2> words = {reader.data(), nullptr};
  int error = posix_spawnp(&process, reader.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  lines = ends[0];
  if (error != 0) {
    close(lines);
    fail("{}: Parquet is read by {}, which comes with Weft, and could not be started ({}); put its "
         "folder on the PATH",
         this->name, kParquetReader, std::generic_category().message(error));
  }
}

ParquetRows::~ParquetRows() {
  close(lines);
  if (process != 0 && kill(process, SIGKILL) == 0)
    waitpid(process, nullptr, 0);
}

void ParquetRows::finish() {
  int status = 0;
  pid_t ended = std::exchange(process, 0);
  TEMP_FAILURE_RETRY(waitpid(ended, &status, 0));
  MappedFile said(complaint);
  if (status != 0 || (errno == ECHILD && !said.bytes().empty()))
    fail("{}: cannot be read as Parquet: {:.200}", name,
         said.bytes().substr(0, said.bytes().find('\n')));
}

} // namespace weft::runtime
