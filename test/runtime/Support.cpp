#include "test/runtime/Support.h"

#include "runtime/support/Error.h"
#include "runtime/support/Random.h"

#include <fstream>

namespace weft::runtime {

FolderTest::FolderTest() {
  std::string name = std::filesystem::temp_directory_path() / "weft-test-XXXXXX";
  folder = mkdtemp(name.data());
}

FolderTest::~FolderTest() { remove_all(folder); }

std::string FolderTest::write(const std::string &name, std::string_view bytes) const {
  createFolder((folder / name).parent_path());
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

testing::AssertionResult contains(const std::string &text, std::string_view part) {
  if (text.find(part) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected \"" << part << "\" in: " << text;
}

testing::AssertionResult refuses(const std::function<void()> &action, std::string_view part) {
  try {
    action();
  } catch (const UserError &error) {
    return contains(error.what(), part);
  }
  return testing::AssertionFailure() << "nothing was refused";
}

std::string inventText(int sentences, uint64_t seed) {
  Random random(seed, Purpose::SyntheticInput);
  std::string text;
  for (int sentence = 0; sentence < sentences; ++sentence) {
    for (int64_t words = 2 + random.below(6); words > 0; --words) {
      for (int64_t syllables = 1 + random.below(3); syllables > 0; --syllables)
        text += {"bdkmst"[random.below(6)], "aeiou"[random.below(5)]};
      text += words > 1 ? " " : ".\n";
    }
  }
  return text;
}

} // namespace weft::runtime
