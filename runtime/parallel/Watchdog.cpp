#include "runtime/parallel/Watchdog.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <poll.h>
#include <sys/socket.h>
#include <system_error>
#include <unistd.h>

namespace weft::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kBeatPeriod = 250ms;
/// A pulse carries heartbeats, and then a farewell or the text of a failure, which may be marked.
constexpr char kHeartbeat = '\0', kFarewell = '\1', kCutOff = '\2', kEndOfText = '\3';
constexpr const char *kEnded = "has ended without a word";

} // namespace

Watchdog::Watchdog(int rank, std::chrono::seconds limit, ProcessManager *manager)
    : rank(rank), limit(limit), manager(manager),
      thread([this](const std::stop_token &stop) { run(stop); }) {}

void Watchdog::whileMeeting(std::string complaint) {
  std::scoped_lock lock(mutex);
  this->complaint = std::move(complaint);
}

void Watchdog::watch(int peer, std::string host, Socket pulse) {
  std::scoped_lock lock(mutex);
  peers.push_back({peer, std::move(host), std::move(pulse)});
}

void Watchdog::run(const std::stop_token &stop) {
  std::vector<pollfd> events;
  for (auto nextBeat = std::chrono::steady_clock::now(); !stop.stop_requested();) {
    std::unique_lock lock(mutex);
    for (size_t index = 0; index < events.size(); ++index)
      if (events[index].revents != 0)
        hear(peers[index]);
    bool isUnheard = std::ranges::all_of(peers, &Peer::hasFinished);
    if (hasFinished && isUnheard)
      return;
    if (auto now = std::chrono::steady_clock::now(); now >= nextBeat) {
      beat();
      nextBeat = now + kBeatPeriod;
    }
    events.clear();
    for (const Peer &peer : peers)
      events.push_back({.fd = peer.hasFinished ? -1 : peer.pulse.descriptor(), .events = POLLIN});
    lock.unlock();
    auto wait = ceil<std::chrono::milliseconds>(nextBeat - std::chrono::steady_clock::now());
    // Before the first peer and after the last, no socket would wake the thread.
    poll(events.data(), events.size(),
         isUnheard ? 5 : static_cast<int>(std::max(wait, 0ms).count()));
  }
}

void Watchdog::beat() {
  if (++beats * kBeatPeriod > kLimitsToMeet * limit && !complaint.empty()) {
    isCutOff = true;
    std::string cause = formatted("after {} seconds, {}", kLimitsToMeet * limit.count(), complaint);
    end({kUserFault, cause}, formatted("rank {} has failed: {}", rank, cause));
  }
  if (!hasFinished)
    tellPeers({&kHeartbeat, 1});
  for (Peer &peer : peers)
    if (!(hasFinished && peer.hasFinished) && ++peer.missedBeats * kBeatPeriod > limit) {
      isCutOff = true;
      endForLoss(peer, formatted("has been silent for {} seconds, so it or the link to it is down",
                                 limit.count()));
    }
}

void Watchdog::hear(Peer &peer) {
  peer.missedBeats = 0;
  try {
    std::array<char, 256> bytes = {};
    size_t count = peer.pulse.receiveSome(std::as_writable_bytes(std::span(bytes)));
    for (char byte : std::span(bytes).first(count))
      if (byte == kFarewell)
        peer.hasFinished = true;
      else if (byte == kCutOff)
        isCutOff = true;
      else if (byte == kEndOfText)
        end({kUserFault, peer.lastWords}, peer.lastWords);
      else if (byte != kHeartbeat)
        peer.lastWords += byte;
  } catch (const std::system_error &) {
    endForLoss(peer, kEnded);
  }
}

void Watchdog::tellPeers(std::string_view bytes) const {
  // A peer that cannot be told is found out when it is not heard.
  for (const Peer &peer : peers)
    send(peer.pulse.descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

void Watchdog::endForLoss(const Peer &peer, std::string_view cause) {
  std::string message = formatted("rank {} on {} {}; the same command resumes from the last "
                                  "checkpoint",
                                  peer.rank, peer.host, cause);
  end({kUserFault, message}, message);
}

void Watchdog::abortJob() const {
  // The others' messages should get through first.
  awaitLastWords();
  std::thread([manager = manager] {
    try {
      manager->abort();
    } catch (const UserError &) { // NOLINT(bugprone-empty-catch): it has ended already
    }
  }).detach();
  std::this_thread::sleep_for(ProcessManager::kAbortTime);
}

void Watchdog::end(const Failure &failure, std::string_view forPeers) {
  // Standard error may lead through the link that is down.
  alarm(5);
  // The user comes first, since a launcher kills all ranks when it sees one end.
  int status = Failure{failure.status, formatted("rank {}: {}", rank, failure.message)}.report();
  if (isCutOff)
    tellPeers({&kCutOff, 1});
  tellPeers(printable(forPeers) + kEndOfText);
  if (isCutOff && manager)
    abortJob();
  // The main thread may be anywhere. A run's folder is made to survive that.
  std::quick_exit(status);
}

void Watchdog::abort(const Failure &failure) {
  mutex.lock();
  end(failure, formatted("rank {} has failed: {}", rank, failure.message));
}

void Watchdog::awaitLastWords() { std::this_thread::sleep_for(1s); }

void Watchdog::lose(int peer) {
  awaitLastWords();
  mutex.lock();
  endForLoss(*std::ranges::find(peers, peer, &Peer::rank), kEnded);
}

void Watchdog::finish() {
  {
    std::scoped_lock lock(mutex);
    hasFinished = true;
    tellPeers({&kFarewell, 1});
  }
  thread.join();
}

} // namespace weft::runtime
