#include "runtime/weights/Origin.h"

#include "runtime/support/Json.h"
#include "runtime/support/Messages.h"

namespace weft::runtime {

using Kind = Computation::Kind;

void Origin::add(const std::string &owner, Kind kind) {
  size_t before = compared.size();
  for (const Computation &computation : manifest.computations) {
    if (computation.owner != owner || computation.kind != kind)
      continue;
    computations.push_back(&computation);
    if (config.fingerprints.contains(computation.name))
      compared.push_back(&computation);
  }
  // Predictions that were added or renamed since have only the loss to go by.
  if (kind == Kind::Prediction && compared.size() == before)
    for (const Computation &loss : manifest.computations)
      if (loss.owner == owner && loss.kind == Kind::Loss && config.fingerprints.contains(loss.name))
        compared.push_back(&loss);
}

Origin Origin::forUse(const Config &config, const Manifest &manifest,
                      std::span<const int> functions) {
  Origin origin(config, manifest);
  auto isUsed = [&](std::optional<int> function) {
    return std::ranges::find(functions, function) != functions.end();
  };
  for (const Entry &entry : manifest.entries)
    if (isUsed(entry.function))
      origin.add(entry.name, Kind::Entry);
  for (const Task &task : manifest.tasks) {
    if (task.trains && (isUsed(task.gradient) || isUsed(task.evaluate)))
      origin.add(task.name, Kind::Loss);
    if (isUsed(task.predict))
      origin.add(task.name, Kind::Prediction);
  }
  return origin;
}

Origin Origin::forTraining(const Config &config, const Manifest &manifest, const Task &task) {
  Origin origin(config, manifest);
  origin.add(task.name, Kind::Training);
  return origin;
}

std::string Origin::edited() const {
  std::set<std::string> owners;
  for (const Computation *computation : compared)
    if (config.fingerprints.at(computation->name) != computation->fingerprint)
      owners.insert("'" + computation->owner + "'");
  return formatted("{}", fmt::join(owners, ", "));
}

std::string Origin::differences(const std::function<bool(const std::string &)> &counts) const {
  return describeDifferences(config, manifest, [&](const std::string &setting) {
    auto dependsOnIt = [&](const Computation *one) { return one->settings.contains(setting); };
    // Without its source, a program must assume that every setting matters.
    return (manifest.computations.empty() || std::ranges::any_of(computations, dependsOnIt)) &&
           counts(setting);
  });
}

std::string describeDifferences(const Config &config, const Manifest &manifest,
                                const std::function<bool(const std::string &)> &counts) {
  Json theirs = toJson(config.settings), ours = toJson(manifest.settings);
  std::vector<std::string> differences;
  for (const auto &[name, value] : ours.items()) {
    // A task's setting may be stored by its bare name.
    std::string bare = name.substr(name.find('.') + 1),
                stored = theirs.contains(name) || ours.contains(bare) ? name : bare;
    if (theirs.contains(stored) && theirs[stored] != value && counts(name))
      differences.push_back(
          formatted("{} is {} there and {} here", name, theirs[stored].dump(), value.dump()));
  }
  return formatted("{}", fmt::join(differences, ", "));
}

} // namespace weft::runtime
