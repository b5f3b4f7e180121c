#include "runtime/parallel/Ranks.h"

#include "runtime/parallel/Handshake.h"
#include "runtime/parallel/RendezvousFile.h"
#include "test/runtime/Support.h"

#include <future>
#include <numeric>
#include <unistd.h>

namespace weft::runtime {
namespace {

using namespace std::chrono_literals;

/// Its ranks are threads.
class RanksTest : public FolderTest {
protected:
  void onRanks(int count, const std::function<void(Ranks &)> &work,
               std::chrono::seconds timeout = 60s) const {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int rank = 0; rank < count; ++rank)
      threads.emplace_back([&, rank] {
        Ranks ranks({rank, count, rank, count, Placement::Channel::Folder, "job"},
                    {path("run"), "", timeout});
        work(ranks);
        ranks.finish();
      });
  }
};

void expectSums(Ranks &ranks, std::initializer_list<int> sizes) {
  auto termOf = [](int rank, size_t index) { return static_cast<float>((index % 997) << rank); };
  std::vector<std::vector<float>> tensors(sizes.begin(), sizes.end());
  for (std::vector<float> &tensor : tensors) {
    for (size_t index = 0; index < tensor.size(); ++index)
      tensor[index] = termOf(ranks.index(), index);
    ranks.startAdding(tensor);
  }
  ranks.awaitSums();
  for (const std::vector<float> &tensor : tensors)
    for (size_t index = 0; index < tensor.size(); ++index)
      if (tensor[index] != termOf(ranks.count(), index) - termOf(0, index))
        FAIL() << ranks.count() << " ranks, element " << index << " of " << tensor.size();
}

TEST_F(RanksTest, SumAndFollowInAnyNumber) {
  for (int count : {2, 3, 4, 5, 6, 7, 8, 11, 13})
    onRanks(count, [](Ranks &ranks) {
      expectSums(ranks, {1, 0, 5, 64, 1001});
      expectSums(ranks, {});
      double own = ranks.index() + 1;
      ranks.add({&own, 1});
      EXPECT_EQ(own, ranks.count() * (ranks.count() + 1) / 2);
      EXPECT_EQ(ranks.leadersText(ranks.leads() ? "first" : "another"), "first");
    });
  EXPECT_TRUE(is_empty(Path(path("run"))));
}

TEST_F(RanksTest, SumMoreThanSocketsAndBucketsHold) {
  onRanks(3, [](Ranks &ranks) { expectSums(ranks, {7, 2'000'003, 3, 300'001, 2}); });
}

TEST_F(RanksTest, ABusyRankIsNotTakenForLost) {
  auto work = [](Ranks &ranks) {
    if (ranks.leads())
      std::this_thread::sleep_for(3s);
    expectSums(ranks, {1'000'000});
  };
  onRanks(2, work, 2s);
}

TEST_F(RanksTest, MeetInSpiteOfWhatAKilledJobLeft) {
  RendezvousFile stale(path("run"), "job");
  stale.write("1,2,@gone");
  Path file = *std::filesystem::directory_iterator(path("run"));
  EXPECT_EQ(status(file).permissions(), std::filesystem::perms(0600));
  onRanks(3, [](Ranks &ranks) { expectSums(ranks, {9}); });
}

TEST_F(RanksTest, AnotherUsersFileIsNotTrusted) {
  RendezvousFile planted(path("run"), "job");
  planted.write("1,2,@elsewhere");
  EXPECT_EQ(planted.read(), "1,2,@elsewhere");
  Path file = *std::filesystem::directory_iterator(path("run"));
  if (chown(file.c_str(), geteuid() + 1, getegid()) != 0)
    GTEST_SKIP() << "only root can give a file away";
  EXPECT_TRUE(refuses([&] { planted.read(); }, "belongs to another user"));
}

TEST(Secret, SignsAsSipHashDoes) {
  // The vectors of its paper: the key and the message count up from 0.
  Secret secret{{0x0706050403020100, 0x0f0e0d0c0b0a0908}};
  std::string message(15, 0);
  std::iota(message.begin(), message.end(), 0);
  EXPECT_EQ(secret.sign(message), 0xa129ca6149be45e5);
  EXPECT_EQ(secret.sign(""), 0x726fdb47dd0e0e31);
}

TEST(Handshake, StrangersNeitherJoinNorHoldUpARank) {
  Secret secret = Secret::draw();
  Listener listener(secret, 0, {"127.0.0.1:0"});
  std::string address = listener.addresses().substr(listener.addresses().find(',') + 1);
  auto joined = std::async(std::launch::async, [&] { return listener.accept(); });

  Socket silent = Socket::connect(address, 60s);
  for (uint64_t stream : {0, 1}) {
    Socket guesser = Socket::connect(address, 60s);
    std::array<uint64_t, 4> words = {5, 1, stream, 0};
    guesser.send(std::as_bytes(std::span(words)));
    // It gets the answer to its nonce, and then the end of the stream.
    EXPECT_THROW(guesser.receive(std::as_writable_bytes(std::span(words))), std::system_error);
  }
  EXPECT_THROW(dial(Secret::draw(), 1, 0, address, 60s), UnreachableError);
  EXPECT_THROW(dial(secret, 2, 1, address, 60s), UnreachableError);

  Link link = dial(secret, 3, 0, "@gone," + address, 60s);
  link.data.sendText("gradients");
  auto [rank, far] = joined.get();
  EXPECT_EQ(rank, 3);
  EXPECT_EQ(far.data.receiveText(), "gradients");
}

} // namespace
} // namespace weft::runtime
