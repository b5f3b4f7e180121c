#include "runtime/native/Arena.h"

#include <gtest/gtest.h>
#include <random>
#include <set>

namespace weft::runtime {
namespace {

using Rooms = std::vector<NativeFunction::Room>;

TEST(Arena, TensorsThatAreLiveTogetherLieApartAtEverySize) {
  std::mt19937 random; // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int trial = 0; trial < 50; ++trial) {
    Rooms rooms(1 + random() % 40);
    for (NativeFunction::Room &room : rooms) {
      room.first = static_cast<int>(random() % 30);
      room.last = room.first + static_cast<int>(random() % 10);
    }
    ArenaLayout layout;
    std::vector<size_t> bytes(rooms.size());
    for (int call = 0; call < 4; ++call) {
      std::ranges::generate(bytes, [&] { return random() % (size_t{1} << random() % 24); });
      layout.fit(rooms, bytes);
      for (size_t one = 0; one < rooms.size(); ++one) {
        size_t end = layout.offsetOf(one) + bytes[one];
        ASSERT_EQ(layout.offsetOf(one) % 64, 0);
        ASSERT_LE(end, layout.totalBytes());
        for (size_t other = 0; other < one; ++other)
          ASSERT_TRUE(rooms[one].last < rooms[other].first ||
                      rooms[other].last < rooms[one].first || end <= layout.offsetOf(other) ||
                      layout.offsetOf(other) + bytes[other] <= layout.offsetOf(one));
      }
    }
  }
}

TEST(Arena, SmallTensorsShareThePlaceOfALargeOne) {
  Rooms rooms = {{.first = 0, .last = 1}, {.first = 0, .last = 1}, {.first = 2, .last = 3}};
  ArenaLayout layout;
  layout.fit(rooms, std::vector<size_t>{400'000, 500'000, 1'000'000});
  EXPECT_LT(layout.totalBytes(), 1'001'000);
}

TEST(Arena, AGrowingTensorSeldomMovesTheOthers) {
  Rooms rooms(2);
  ArenaLayout layout;
  std::set<size_t> totals;
  for (size_t keys = 1; keys <= 4096; ++keys) {
    layout.fit(rooms, std::vector<size_t>{keys * 768, 4096});
    totals.insert(layout.totalBytes());
  }
  EXPECT_LT(totals.size(), 50);
}

} // namespace
} // namespace weft::runtime
