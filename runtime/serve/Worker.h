#pragma once

#include "runtime/serve/Exchange.h"
#include "runtime/session/Session.h"

#include <condition_variable>
#include <deque>

namespace weft::runtime {

/// Work that several requests share, a call of the model at a time.
class Lane {
public:
  virtual ~Lane() = default;
  /// Makes one call, and answers any fault of it. Returns whether it may have more to do.
  virtual bool step() = 0;
};

/// The one thread that runs the model. It takes turns between a step of each lane, and a job.
class Worker {
public:
  /// A job's inputs may be `maxLength` long.
  Worker(Session &session, int maxLength) : session(session), maxLength(maxLength) {}

  template <typename Kind, typename... Arguments>
  Kind &addLane(Arguments &&...arguments) {
    return static_cast<Kind &>(
        *lanes.emplace_back(std::make_unique<Kind>(std::forward<Arguments>(arguments)...)));
  }

  // Any thread may call these three.

  /// Runs `action`, which gives a lane work, before the next step.
  void admit(std::function<void()> action);
  /// `work` has the model to itself, and answers unless it throws. It ends at its next call if the
  /// client hangs up.
  void addJob(std::shared_ptr<Exchange> exchange, std::function<void()> work);
  void stop();

  /// Returns after `stop`.
  void run();
  /// A job calls this between its own calls, so that it holds up no stream for long.
  void stepLanes();

private:
  struct Job {
    std::shared_ptr<Exchange> exchange;
    std::function<void()> work;
  };

  void runJob(const Job &job);
  void checkSizes(const Function &function, const Frame &frame) const;

  Session &session;
  int maxLength;
  std::vector<std::unique_ptr<Lane>> lanes;
  bool areLanesBusy = false;

  std::mutex mutex;
  std::condition_variable hasWork;
  std::vector<std::function<void()>> admissions;
  std::deque<Job> jobs;
  bool isStopped = false;
};

} // namespace weft::runtime
