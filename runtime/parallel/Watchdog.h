#pragma once

#include "runtime/parallel/ProcessManager.h"
#include "runtime/parallel/Socket.h"
#include "runtime/support/Failure.h"

#include <mutex>
#include <thread>

namespace weft::runtime {

/// Ends this process, with a message, when another rank has failed, died or fallen silent. Its
/// thread sends the heartbeats, so a rank may be busy for any time.
class Watchdog {
public:
  /// `manager` may be null.
  Watchdog(int rank, std::chrono::seconds limit, ProcessManager *manager);

  /// The ranks have this many times the limit to meet.
  static constexpr int kLimitsToMeet = 5;
  /// What to say if they have not by then.
  void whileMeeting(std::string complaint);
  void endMeeting() { whileMeeting(""); }

  void watch(int peer, std::string host, Socket pulse);

  /// Tells the user and the other ranks, and ends the process.
  [[noreturn]] void abort(const Failure &failure);
  /// Gives the thread time to end the process with a better cause than a broken socket.
  static void awaitLastWords();
  /// Aborts when the data of `peer` has broken off. If it has said why, that is told.
  [[noreturn]] void lose(int peer);
  /// Returns when this rank and its peers expect nothing more of each other.
  void finish();

private:
  struct Peer {
    int rank = 0;
    std::string host;
    Socket pulse;
    /// Beats are counted, not seconds, so that a job which is suspended as a whole can go on.
    int64_t missedBeats = 0;
    bool hasFinished = false;
    std::string lastWords = {};
  };

  void run(const std::stop_token &stop);
  void beat();
  void hear(Peer &peer);
  /// These need the mutex, and never give it back.
  [[noreturn]] void endForLoss(const Peer &peer, std::string_view cause);
  [[noreturn]] void end(const Failure &failure, std::string_view forPeers);
  void abortJob() const;
  void tellPeers(std::string_view bytes) const;

  int rank;
  std::chrono::seconds limit;
  ProcessManager *manager;
  std::mutex mutex;
  std::string complaint;
  int64_t beats = 0;
  std::vector<Peer> peers;
  bool hasFinished = false;
  /// Some rank cannot be reached, as this one has found or was told.
  bool isCutOff = false;
  std::jthread thread;
};

} // namespace weft::runtime
