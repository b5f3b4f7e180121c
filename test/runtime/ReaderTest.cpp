#include "runtime/data/Corpus.h"
#include "runtime/io/JsonExamples.h"
#include "runtime/support/Messages.h"
#include "runtime/support/Random.h"
#include "test/runtime/Support.h"

#include <bit>
#include <unistd.h>
#include <zlib.h>

namespace weft::runtime {
namespace {

using namespace std::string_literals;
using TextLines = std::vector<std::string>;

class Reader : public FolderTest {
protected:
  TextLines lines(std::string_view bytes, const std::string &encoding = "") {
    TextReader reader(write("in.txt", bytes), encoding);
    TextLines found;
    for (std::string text; std::optional<Line> line = reader.next();) {
      EXPECT_LE(line->text.size(), TextReader::kMaxPartBytes);
      text += line->text;
      if (line->endsLine)
        found.push_back(std::exchange(text, ""));
    }
    return found;
  }

  std::string zipped(std::string_view text) {
    gzFile file = gzopen(path("zipped").c_str(), "wb");
    gzwrite(file, text.data(), text.size());
    gzclose(file);
    return readFile(path("zipped"));
  }

  std::string sentences(const TextLines &paths) {
    return std::string(readSentences({paths, ""}).bytes());
  }

  /// Each as its line, a colon and its JSON.
  TextLines records(std::string_view bytes) {
    TextLines found;
    for (JsonRecords reader({{write("in.jsonl", bytes)}, ""}); !reader.atEnd();) {
      JsonRecord record = reader.next();
      found.push_back(std::to_string(record.place.line) + ":" + record.object.dump());
    }
    return found;
  }
};

TEST_F(Reader, ReadsEveryWayOfSavingAlike) {
  for (const std::string &bytes :
       {"café\n\nb\n"s, "café\r\n\r\nb\r\n"s, "café\r\rb\r"s, "café\n\nb"s, "\ufeffcafé\n\nb\n"s,
        zipped("café\n\nb\n"), zipped("café\n") + zipped("\nb\n")})
    EXPECT_EQ(lines(bytes), (TextLines{"café", "", "b"}));
}

TEST_F(Reader, GivesEachLineBeforeItWaitsForAnother) {
  for (const std::string &bytes : {"\ufeffé\r\n\nb\rc\n"s, zipped("é\r\n\n") + zipped("b\rc\n")}) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    size_t sent = 0;
    auto sendOneByte = [&] {
      if (sent < bytes.size())
        ASSERT_EQ(::write(ends[1], &bytes[sent], 1), 1);
      else
        close(ends[1]);
      ++sent;
    };
    TextReader reader({{formatted("/dev/fd/{}", ends[0])}, "", sendOneByte});
    for (const char *line : {"é", "", "b", "c"})
      EXPECT_EQ(reader.next().value().text, line);
    EXPECT_LE(sent, bytes.size());
    EXPECT_FALSE(reader.next());
    close(ends[0]);
  }
}

TEST_F(Reader, AQuotedLineIsOneTextWhateverItHolds) {
  auto open = [&](std::string_view bytes) {
    return TextReader({{write("in", bytes)}, "", nullptr, /*isQuoted=*/true});
  };
  TextReader reader = open("\"a\\nb\"\n\n\"\"\n\"" + std::string(9000, 'c') + '"');
  for (const std::string &text : {"a\nb"s, ""s, std::string(9000, 'c')})
    EXPECT_EQ(reader.next().value().text, text);
  EXPECT_FALSE(reader.next());
  EXPECT_TRUE(refuses([&] { open("7\n").next(); }, "in:1: --quoted needs a JSON string"));
}

TEST_F(Reader, ConvertsANamedEncoding) {
  EXPECT_EQ(lines("caf\xe9\n", "windows-1252"), TextLines{"café"});
  EXPECT_EQ(lines("\xff\xfe\xe9\0\r\0\n\0z\0"s, "utf-16"), (TextLines{"é", "z"}));
  EXPECT_THROW(lines("a", "no-such-encoding"), UsageError);
}

TEST_F(Reader, KeepsCharactersThatStraddleChunks) {
  std::string text = "x";
  for (int count = 0; count < 50000; ++count)
    text += "語";
  EXPECT_EQ(lines(text), TextLines{text});
  EXPECT_EQ(lines(text, "utf-8"), TextLines{text});
}

TEST_F(Reader, FindsLineEndsWhereverPartsAreCut) {
  for (size_t size = TextReader::kMaxPartBytes - 2; size < TextReader::kMaxPartBytes + 3; ++size) {
    std::string line(size, 'a');
    EXPECT_EQ(lines(line + "\r\n" + line + " \r\n" + line), (TextLines{line, line + " ", line}));
  }
}

TEST_F(Reader, RefusesWhatIsNotText) {
  EXPECT_TRUE(refuses([&] { lines("a\ncaf\xe9\n"); }, "in.txt:2: is not UTF-8 text (byte 0xe9)"));
  EXPECT_TRUE(refuses([&] { lines("\xff\xfez\0"s); }, "--encoding"));
  EXPECT_TRUE(refuses([&] { lines("z\0\n\0"s); }, "--encoding"));
  EXPECT_TRUE(refuses([&] { lines("a\nb\n\xe9", "ascii"); }, "in.txt:3: is not ascii text"));
  EXPECT_TRUE(refuses([&] { lines("z\0z"s, "utf-16le"); }, "in.txt:1: is not utf-16le text"));
}

TEST_F(Reader, RefusesEmptyMissingAndCutOffFiles) {
  for (const char *bytes : {"", "\ufeff", " \n\r\n"})
    EXPECT_TRUE(refuses([&] { lines(bytes); }, "in.txt: is empty"));
  EXPECT_TRUE(refuses([&] { sentences({path("absent")}); }, "absent: cannot read: No such file"));
  std::string whole = zipped(inventText(200));
  for (size_t size : {size_t{5}, whole.size() / 2, whole.size() - 1})
    EXPECT_TRUE(refuses([&] { lines(whole.substr(0, size)); }, "the gzip data is cut off"));
  createFolder(path("hollow"));
  EXPECT_TRUE(refuses([&] { sentences({path("hollow")}); }, "hollow: this folder has no files"));
}

TEST_F(Reader, EndsDocumentsAtBlankLinesAndBetweenSortedFiles) {
  std::string second = write("all/b/é f.txt", "d\n\n\n"), first = write("all/a", "\na\nb\n \n\nc");
  write("all/.hidden", "x");
  EXPECT_EQ(sentences({path("all")}), "a\nb\n\nc\n\nd\n");
  EXPECT_EQ(sentences({second, first}), "a\nb\n\nc\n\nd\n");
}

TEST_F(Reader, CutsAHugeLineBetweenWordsWithinOneDocument) {
  std::string text = inventText(2000);
  std::ranges::replace(text, '\n', ' ');
  std::string parts = sentences({write("huge", text)});
  EXPECT_EQ(parts.find("\n\n"), std::string::npos);
  for (size_t end = 0; (end = parts.find('\n', end)) + 1 < parts.size(); ++end)
    ASSERT_EQ(parts[end + 1], ' ');
  EXPECT_GT(std::erase(parts, '\n'), 10U);
  EXPECT_EQ(parts, text);
}

TEST_F(Reader, TakesJsonLinesOrOneArray) {
  TextLines expected = {R"(2:{"a":"}\""})", R"(4:{"a":[2]})"};
  EXPECT_EQ(records("\n{\"a\": \"}\\\"\"}\r\n\r\n{\"a\": [2]}"), expected);
  EXPECT_EQ(records("[\n{\"a\": \"}\\\"\"\n},\n{\"a\": [2]}]\n"), expected);
}

TEST_F(Reader, RefusesBrokenJsonAtItsLine) {
  EXPECT_TRUE(refuses([&] { records("{}\n{\"a\": [1,}\n{}"); }, "in.jsonl:2: not valid JSON"));
  EXPECT_TRUE(refuses([&] { records("{}\n\n{\"a\": 1"); }, "in.jsonl:3: not valid JSON"));
  EXPECT_TRUE(refuses([&] { records("{}\nhello"); }, ":2: expected a JSON object, found 'hello'"));
  EXPECT_TRUE(refuses([&] { records("[{},"); }, "ends inside a JSON array"));
  EXPECT_TRUE(refuses([&] { records("[]"); }, "has no examples"));
  EXPECT_TRUE(refuses([&] { records("{\"a\":" + std::string(300, '[')); }, "more than 256 deep"));
}

TEST_F(Reader, RefusesARecordPastTheLimit) {
  std::string bytes = "{}\n{\"a\": \"" + std::string(kMaxRecordBytes, 'a') + "\"}";
  EXPECT_TRUE(refuses([&] { records(bytes); }, ":2: this object is not closed within 64.0 MiB"));
}

TEST(Text, RealsReadBackExactly) {
  Random random(0, Purpose::SyntheticInput);
  for (int trial = 0; trial < 5000; ++trial) {
    auto value = std::bit_cast<float>(static_cast<uint32_t>(random.bits()));
    std::string text;
    formatReal(value, text);
    Json json = Json::parse(text);
    ASSERT_TRUE(std::isfinite(value) ? json.is_number_float() && json.get<float>() == value
                                     : json.is_null())
        << text;
  }
}

TEST(Text, ControlCharactersDoNotReachTheTerminal) {
  EXPECT_EQ(printable("é\x1b[2J\n\xc2\x9b\xff"), R"(é\x1b[2J\x0a\x9b\xff)");
}

} // namespace
} // namespace weft::runtime
