#include "runtime/serve/Worker.h"

namespace weft::runtime {

constexpr int64_t kMostOutputElements = int64_t{1} << 23;

void Worker::admit(std::function<void()> action) {
  std::scoped_lock lock(mutex);
  admissions.push_back(std::move(action));
  hasWork.notify_one();
}

void Worker::addJob(std::shared_ptr<Exchange> exchange, std::function<void()> work) {
  std::scoped_lock lock(mutex);
  jobs.push_back({std::move(exchange), std::move(work)});
  hasWork.notify_one();
}

void Worker::stop() {
  std::scoped_lock lock(mutex);
  isStopped = true;
  hasWork.notify_one();
}

void Worker::run() {
  for (;;) {
    std::optional<Job> job;
    {
      std::unique_lock lock(mutex);
      hasWork.wait(
          lock, [&] { return isStopped || areLanesBusy || !admissions.empty() || !jobs.empty(); });
      if (isStopped)
        return;
      if (!jobs.empty()) {
        job = std::move(jobs.front());
        jobs.pop_front();
      }
    }
    if (job && !job->exchange->isOver())
      runJob(*job);
    stepLanes();
  }
}

void Worker::stepLanes() {
  std::vector<std::function<void()>> arrived;
  {
    std::scoped_lock lock(mutex);
    arrived.swap(admissions);
  }
  for (std::function<void()> &action : arrived)
    std::exchange(action, nullptr)();
  auto ofJob = std::exchange(session.screen, nullptr);
  areLanesBusy = false;
  for (const std::unique_ptr<Lane> &lane : lanes)
    areLanesBusy |= lane->step();
  session.screen = std::move(ofJob);
}

void Worker::checkSizes(const Function &function, const Frame &frame) const {
  const Manifest &manifest = session.manifest();
  for (const Port &port : function.inputs)
    for (DimId dim : port.type.dims)
      if (int32_t size = std::ranges::max(frame.sizes[dim]);
          manifest.dims[dim].kind == Dim::Kind::PerExample && size > maxLength)
        runtime::fail<LengthError>("'{}' has size {}, and the server's --max-tokens is {}",
                                   manifest.dims[dim].name, size, maxLength);
  for (const Port &port : function.outputs)
    if (int64_t count = elementCount(port.type, frame); count > kMostOutputElements)
      runtime::fail<LengthError>("'{}' would have {} elements, and a server's limit is {}",
                                 port.name, count, kMostOutputElements);
}

void Worker::runJob(const Job &job) {
  session.screen = [&](const Function &function, const Frame &frame) {
    if (job.exchange->isOver())
      throw HttpError(Status::ClientHungUp, "nobody waits for the answer");
    checkSizes(function, frame);
  };
  try {
    Redirection notes(nullptr, job.exchange->noteTaker());
    job.work();
  } catch (const std::exception &) {
    job.exchange->fail();
  }
  session.screen = nullptr;
  session.setOptions({});
}

} // namespace weft::runtime
