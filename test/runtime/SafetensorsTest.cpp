#include "runtime/weights/Finite.h"
#include "runtime/weights/Weights.h"
#include "test/runtime/Support.h"
#include "test/runtime/ToyModel.h"

#include <fcntl.h>

namespace weft::runtime {
namespace {

using namespace std::string_literals;
using Floats = std::vector<float>;

std::string fileOf(const std::string &header, const std::string &data) {
  uint64_t length = header.size();
  return std::string(reinterpret_cast<const char *>(&length), sizeof(length)) + header + data;
}

std::string entry(const std::string &name, const std::string &dtype, const Shape &shape, int begin,
                  int end) {
  return Json(name).dump() + ":" +
         Json{{"dtype", dtype}, {"shape", shape}, {"data_offsets", {begin, end}}}.dump();
}

Floats valuesOf(const Safetensors &file, const std::string &name) {
  Floats values(file.find(name)->elementCount());
  file.readFloats(*file.find(name), values.data());
  return values;
}

class Tensors : public FolderTest {
protected:
  Safetensors open(const std::string &bytes) { return Safetensors(write("t.safetensors", bytes)); }

  /// Writes a weights folder whose tensors all hold 3, 4, ...
  void writeWeights(const std::map<std::string, Shape> &shapes, const Json &changes = {}) {
    Json config = {{"format", "weft"}, {"version", 1}, {"model", "toy"}};
    if (!changes.is_null())
      config.update(changes);
    write("w/config.json", config.dump());
    Floats values = {3, 4, 5};
    std::vector<StoredTensor> tensors;
    tensors.reserve(shapes.size());
    for (const auto &[name, shape] : shapes)
      tensors.push_back(StoredTensor::ofFloats(name, shape, values.data()));
    writeVersioned(path("w/weights.safetensors"), tensors, {});
  }

  Floats load(int function = ToyEngine::Gradient) {
    ToyEngine engine;
    Session session(parseManifest(toyManifest()), engine);
    Weights(path("w")).load(session, Weights::Use::InPlace, std::array{function}, 1);
    return {session.read(0).begin(), session.read(0).end()};
  }
};

TEST_F(Tensors, RoundTripWithWholeVectorsAligned) {
  Floats odd = {1, -2, 3}, even(32, 0.5);
  writeSafetensors(path("t"),
                   {StoredTensor::ofFloats("a", {3}, odd.data()),
                    StoredTensor::ofFloats("b \"é\"", {2, 16}, even.data()),
                    StoredTensor::ofFloats("none", {0, 4}, nullptr)},
                   {{"key", "value"}});
  Safetensors file(path("t"));
  EXPECT_EQ(valuesOf(file, "a"), odd);
  EXPECT_EQ(valuesOf(file, "b \"é\""), even);
  EXPECT_EQ(file.find("none")->shape, (Shape{0, 4}));
  EXPECT_EQ(file.metadata().at("key"), "value");
  EXPECT_EQ(reinterpret_cast<uintptr_t>(file.find("b \"é\"")->bytes.data()) % 64, 0U);
}

TEST_F(Tensors, ConvertsHalfPrecision) {
  Safetensors file =
      open(fileOf("{" + entry("half", "F16", {4}, 0, 8) + "," + entry("brain", "BF16", {1}, 8, 10) +
                      "," + entry("ids", "I16", {1}, 10, 12) + "}",
                  "\x00\x3e\x00\xc0\x01\x00\xff\x7b\xc0\xbf\0\0"s));
  EXPECT_EQ(valuesOf(file, "half"), (Floats{1.5, -2, 0x1p-24, 65504}));
  EXPECT_EQ(valuesOf(file, "brain"), Floats{-1.5});
  EXPECT_TRUE(refuses([&] { valuesOf(file, "ids"); }, "'ids' holds I16"));
}

TEST_F(Tensors, RefusesWhatIsNotFiniteInEveryType) {
  for (const auto &[dtype, bytes] : {std::pair{"F16", "\x00\x7c"s},
                                     {"F16", "\x01\xfe"s},
                                     {"BF16", "\x80\xff"s},
                                     {"BF16", "\xc0\x7f"s},
                                     {"F32", "\x00\x00\x80\x7f"s},
                                     {"F32", "\x01\x00\x80\xff"s},
                                     // Finite, but too large for a float.
                                     {"F64", "\0\0\0\0\0\0\xe0\x7f"s}}) {
    Safetensors file = open(fileOf("{" + entry("bad", dtype, {}, 0, bytes.size()) + "}", bytes));
    EXPECT_TRUE(refuses([&] { valuesOf(file, "bad"); }, "tensor 'bad' is not finite")) << dtype;
    EXPECT_TRUE(refuses([&] { file.checkFinite(*file.find("bad")); }, "'bad' is not finite"));
  }
}

TEST_F(Tensors, FindsANanAtAnyPlace) {
  Floats values(70, std::numeric_limits<float>::max());
  EXPECT_TRUE(areFinite(values.data(), values.size()));
  for (size_t at = 0; at < values.size(); ++at) {
    values[at] = NAN;
    EXPECT_FALSE(areFinite(values.data(), values.size())) << at;
    EXPECT_TRUE(areFinite(values.data(), at)) << at;
    values[at] = -std::numeric_limits<float>::max();
  }
}

TEST_F(Tensors, ACheckIsRepeatedOnceItsFileHasChanged) {
  std::string file = write("t", "good");
  // The environment is changed only in the child.
  auto countChecks = [&] {
    setenv("XDG_CACHE_HOME", path("cache").c_str(), 1);
    int checks = 0;
    std::time_t now = std::time(nullptr);
    auto check = [&](std::string_view name) {
      CheckRecord record;
      record.addFile(File(file, O_RDONLY), now);
      record.checkOnce(name, [&] { ++checks; });
      std::fprintf(stderr, "%d ", checks);
    };
    check("a");
    check("a");
    now += 3600;
    check("a");
    check("a");
    check("b");
    auto modified = std::filesystem::last_write_time(file);
    File(file, O_WRONLY).write("evil");
    std::filesystem::last_write_time(file, modified - std::chrono::hours(1));
    check("a");
    _exit(0);
  };
  EXPECT_EXIT(countChecks(), testing::ExitedWithCode(0), "1 2 3 3 4 5 ");
}

TEST_F(Tensors, ReadsShardsWithinTheirFolder) {
  write("m/1", fileOf("{" + entry("a", "BF16", {}, 0, 2) + "}", "\x80\x3f"));
  write("m/2", fileOf("{" + entry("b", "BF16", {}, 0, 2) + "}", "\x80\x40"));
  auto openWith = [&](const Json &shards) {
    write("m/model.safetensors.index.json", Json{{"weight_map", shards}}.dump());
    return Safetensors::inFolder(path("m"), "model");
  };
  EXPECT_EQ(valuesOf(openWith({{"a", "1"}, {"b", "2"}}), "b"), Floats{4});
  EXPECT_TRUE(refuses([&] { openWith({{"a", "../m/1"}}); }, "not a file in the same folder"));
  EXPECT_TRUE(refuses([&] { openWith({{"a", "2"}}); }, "'a' is not in its shard"));
}

TEST_F(Tensors, RefusesEveryCut) {
  std::string whole = fileOf("{" + entry("a", "F32", {2}, 0, 8) + "}", "12345678");
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_TRUE(refuses([&] { open(whole.substr(0, size)); }, "is cut off")) << size;
}

TEST_F(Tensors, SaysWhatIsWrongWithAFile) {
  auto openEntries = [&](const std::string &entries) {
    return [=, this] { open(fileOf("{" + entries + "}", "12345678")); };
  };
  EXPECT_TRUE(refuses(openEntries(entry("a", "F32", {2}, 0, 8) + "," + entry("b", "F32", {}, 4, 8)),
                      "'a' and 'b' overlap"));
  EXPECT_TRUE(refuses(openEntries(entry("a", "F32", {3}, 0, 8)), "not the size of F32 [3]"));
  EXPECT_TRUE(refuses(openEntries(entry("a", "F32", {1L << 62, 1}, 0, 0)), "not the size of"));
  EXPECT_TRUE(refuses(openEntries(entry("a", "F32", {-2}, 0, 8)), "no valid dtype, shape"));
  EXPECT_TRUE(refuses(openEntries(entry("a", "F32", {0}, 8, 0)), "no valid dtype, shape"));
  EXPECT_TRUE(
      refuses([&] { open("version https://git-lfs.github.com/spec/v1\n"); }, "LFS pointer"));
  EXPECT_TRUE(refuses([&] { open("PK\3\4 some other archive"); }, "not a safetensors file"));
  EXPECT_TRUE(refuses([&] { open("\0\0\0\0\1\0\0\0{}"s); }, "the limit is 100000000"));
}

TEST_F(Tensors, WeightsMustFitTheModel) {
  writeWeights({{"w", {2}}});
  EXPECT_EQ(load(), (Floats{3, 4}));
  writeWeights({{"w", {3}}}, {{"settings", {{"vocab", 9}}}});
  EXPECT_TRUE(refuses([&] { load(); }, "'w' has shape [3], but this program needs [2] for [pair] "
                                       "(vocab is 9 there and 64 here; build with --config"));
  writeWeights({{"v", {2}}});
  EXPECT_TRUE(refuses([&] { load(); }, "has no parameter 'w'"));
  writeWeights({{"w", {2}}}, {{"version", 4}});
  EXPECT_TRUE(
      refuses([&] { load(); }, "has format version 4, and this program reads up to version 3"));
  writeWeights({{"w", {2}}}, {{"fresh", 1}});
  EXPECT_TRUE(refuses([&] { load(); }, "names in 'fresh'"));
}

TEST_F(Tensors, OnlyAnotherModelMayLeaveTensorsUnused) {
  writeWeights({{"w", {2}}, {"v", {2}}});
  EXPECT_TRUE(refuses([&] { load(); }, "has the tensor 'v', which this program does not"));
  writeWeights({{"w", {2}}, {"v", {2}}}, {{"model", "larger"}});
  EXPECT_EQ(load(), (Floats{3, 4}));
}

TEST_F(Tensors, FreshParametersAreInitialisedOnlyIfTheyAreRead) {
  writeWeights({}, {{"fresh", {"w"}}});
  Floats fresh = load();
  EXPECT_EQ(fresh[1], fresh[0] + 1);
  EXPECT_EQ(load(ToyEngine::Initialize), (Floats{0, 0}));
}

} // namespace
} // namespace weft::runtime
