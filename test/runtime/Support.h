#pragma once

#include "runtime/support/Files.h"

#include <functional>
#include <gtest/gtest.h>

namespace weft::runtime {

/// A test with a folder of its own.
class FolderTest : public testing::Test {
protected:
  FolderTest();
  ~FolderTest() override;

  std::string path(const std::string &name) const { return folder / name; }
  /// Returns the file's path.
  std::string write(const std::string &name, std::string_view bytes) const;

private:
  Path folder;
};

testing::AssertionResult contains(const std::string &text, std::string_view part);
/// Whether `action` throws a `UserError` whose message contains `part`.
testing::AssertionResult refuses(const std::function<void()> &action, std::string_view part);

/// Sets `notes` to what is said on standard error while this exists.
class CapturedNotes {
public:
  explicit CapturedNotes(std::string &notes) : notes(notes) { testing::internal::CaptureStderr(); }
  CapturedNotes(const CapturedNotes &) = delete;
  ~CapturedNotes() { notes = testing::internal::GetCapturedStderr(); }

private:
  std::string &notes;
};

/// Made-up sentences of made-up words, one a line.
std::string inventText(int sentences, uint64_t seed = 0);

/// How many times this program has called `operator new`.
int64_t countAllocations();

} // namespace weft::runtime
