#include "runtime/parallel/Ranks.h"

#include "runtime/support/Messages.h"

namespace weft::runtime {

static constexpr size_t kBucketBytes = 1 << 20;

Ranks::Ranks(const Placement &place, const MeshOptions &options)
    : own(place.rank), all(place.count) {
  if (!place.isOneOfSeveral())
    return;
  if (place.channel == Placement::Channel::Unusable)
    fail(
        "this launcher offers its ranks no way to find each other; use srun, Open MPI's mpirun, or "
        "mpiexec without -pmi-port. For runs that are independent, give --alone");
  manager = ProcessManager::open(place);
  watchdog.emplace(own, options.timeout, manager.get());
  links.emplace(place, connectRanks(place, options, manager.get(), *watchdog), *watchdog);
  adder = std::jthread([this](const std::stop_token &stop) { addBuckets(stop); });
}

void Ranks::add(std::span<double> values) {
  if (links)
    links->allReduce<double>({&values, 1});
}

void Ranks::closeBucket() {
  bucketEnds.push_back(queued.size());
  openBytes = 0;
  changed.notify_all();
}

void Ranks::startAdding(std::span<float> values) {
  std::scoped_lock lock(mutex);
  queued.push_back(values);
  openBytes += values.size_bytes();
  if (openBytes >= kBucketBytes)
    closeBucket();
}

void Ranks::addBuckets(const std::stop_token &stop) {
  std::vector<std::span<float>> bucket;
  std::unique_lock lock(mutex);
  while (changed.wait(lock, stop, [this] { return bucketsAdded < bucketEnds.size(); })) {
    bucket.assign(queued.data() + (bucketsAdded == 0 ? 0 : bucketEnds[bucketsAdded - 1]),
                  queued.data() + bucketEnds[bucketsAdded]);
    lock.unlock();
    links->allReduce<float>(bucket);
    lock.lock();
    ++bucketsAdded;
    changed.notify_all();
  }
}

void Ranks::awaitSums() {
  std::unique_lock lock(mutex);
  closeBucket();
  changed.wait(lock, [this] { return bucketsAdded == bucketEnds.size(); });
  queued.clear();
  bucketEnds.clear();
  bucketsAdded = 0;
}

void Ranks::followBytes(std::span<std::byte> bytes) {
  if (links)
    links->broadcast(bytes);
}

std::string Ranks::leadersText(std::string own) {
  size_t size = own.size();
  follow(size);
  own.resize(size);
  followBytes(std::as_writable_bytes(std::span(own)));
  return own;
}

void Ranks::finish() {
  if (!links)
    return;
  // No rank has a sum before all have given their term.
  double nothing = 0;
  add({&nothing, 1});
  watchdog->finish();
  if (manager)
    manager->finish();
}

} // namespace weft::runtime
