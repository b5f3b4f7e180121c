#include "runtime/parallel/Agreement.h"

#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {

void expectAsLeader(Ranks &ranks, std::string_view what, const std::string &own) {
  if (std::string leaders = ranks.leadersText(own); leaders != own)
    fail("every rank needs the same {}, but this one has {} and rank 0 has {}", what, own, leaders);
}

void expectLeadersProgram(Ranks &ranks, const Session &session, const Task &task) {
  if (ranks.count() == 1)
    return;
  const Manifest &manifest = session.manifest();
  expectAsLeader(ranks, "model",
                 formatted("'{}' with {} settings", manifest.model, manifest.settings.size()));
  for (const auto &[name, value] : manifest.settings)
    expectAsLeader(
        ranks, "settings",
        std::visit([&](const auto &plain) { return formatted("{}={}", name, plain); }, value));
  std::string source = "none";
  for (const Computation &computation : manifest.computations)
    if (computation.name == task.name + ".training")
      source = computation.fingerprint;
  expectAsLeader(ranks, "source", "the fingerprint " + source);
  // Other instructions round otherwise, and the ranks' weights would drift apart.
  CodeSummary code = session.engine().describeCode().value_or(CodeSummary{.target = "interpreter"});
  expectAsLeader(
      ranks, "instructions (WEFT_CPU chooses them)",
      formatted("{} in {}", code.chosenCpu.empty() ? code.target : code.chosenCpu, code.precision));
}

void followLearnedSizes(Ranks &ranks, Session &session) {
  const std::vector<Dim> &dims = session.manifest().dims;
  for (DimId id = 0; id < std::ssize(dims); ++id) {
    int64_t size = dims[id].size;
    ranks.follow(size);
    if (size != dims[id].size)
      session.setLearnedSize(id, size);
  }
}

void followWeights(Ranks &ranks, Session &session, const Task &task) {
  if (ranks.count() == 1)
    return;
  const Manifest &manifest = session.manifest();
  std::vector<int> globals = globalsWith(manifest, Global::Role::Parameter);
  std::ranges::copy(optimizerState(manifest, task), std::back_inserter(globals));
  for (int global : globals)
    ranks.followBytes(std::as_writable_bytes(session.write(global)));
}

} // namespace weft::runtime
