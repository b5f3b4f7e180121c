#include "runtime/generate/Beams.h"

#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"

#include <bit>
#include <cmath>

namespace weft::runtime {
namespace {

struct Beam {
  float score = 0;
  std::vector<int32_t> tokens;
};

/// A beam, which is a row of the batch, and one more token.
struct Candidate {
  float score;
  int row;
  int32_t token;
};

/// Adds `item` to a list of the `count` that have the highest scores, which is in falling order.
template <typename Item>
void offer(std::vector<Item> &best, size_t count, Item item) {
  if (best.size() == count && item.score <= best.back().score)
    return;
  auto place = std::ranges::upper_bound(best, item.score, std::greater(), &Item::score);
  best.insert(place, std::move(item));
  best.resize(std::min(best.size(), count));
}

class BeamSearch {
public:
  BeamSearch(TextTask &run, Batch first, const BeamOptions &options)
      : run(run), function(run.function), options(options), batch(std::move(first)),
        memory(run.session.restartMemory(run.task.carryMemory)),
        scores(static_cast<int>(std::ranges::find(function.outputs, "scores", &Port::name) -
                                function.outputs.begin())) {
    if (scores == std::ssize(function.outputs) || !function.loops ||
        function.outputs[scores].type.element != Element::Real)
      fail("for beams, the task '{}' must run a decode loop, and say 'predict scores:' and the log "
           "probability of each token",
           run.task.name);
    if (run.tokenizer)
      ends = run.tokenizer->endTokens();
  }

  std::vector<int32_t> search() {
    Moment first = run.moment;
    first.step = 0;
    run.session.runSteps(run.task.predict.value(), batch, memory, first,
                         [&](const Frame &frame, int until, std::span<const Feed> feeds,
                             Moment &now) { return advance(frame, until, feeds, now); });
    return finished.front().tokens;
  }

private:
  /// Enough of them that `beams` go on, even if every beam's best tokens end it.
  std::vector<Candidate> bestCandidates(const Frame &frame) const {
    size_t count = std::max<size_t>(ends.size() + 1, 2) * options.beams;
    std::vector<Candidate> best;
    for (int row = 0; row < batch.examples; ++row)
      for (int32_t token = 0; int32_t bits : outputOf(function, frame, scores, row))
        offer(best, count, {beams[row].score + std::bit_cast<float>(bits), row, token++});
    if (best.empty())
      fail("the task '{}' predicts no scores for beams", run.task.name);
    return best;
  }

  Beam extended(const Candidate &candidate) const {
    Beam beam{candidate.score, beams[candidate.row].tokens};
    beam.tokens.push_back(candidate.token);
    return beam;
  }

  const Batch *advance(const Frame &frame, int until, std::span<const Feed> feeds, Moment &now) {
    expectFinitePredictions(function, frame, batch);
    if (now.step > 0)
      noteAddedRows(frame);
    bool isLast = outputOf(function, frame, until, 0).front() != 0;
    auto divisor = static_cast<float>(std::pow(++now.step, options.lengthPenalty));
    std::vector<Candidate> going;
    for (int rank = 0; const Candidate &candidate : bestCandidates(frame)) {
      bool isDone = isLast || std::ranges::count(ends, candidate.token) > 0;
      if (isDone && rank < options.beams)
        offer(finished, options.beams, {candidate.score / divisor, extended(candidate).tokens});
      if (!isDone && std::ssize(going) < options.beams)
        going.push_back(candidate);
      ++rank;
    }
    if (going.empty() ||
        (std::ssize(finished) == options.beams &&
         (options.stopsEarly || going.front().score / divisor <= finished.back().score)))
      return nullptr;
    feed(frame, feeds, place(going));
    return &batch;
  }

  void noteAddedRows(const Frame &frame) {
    for (const auto &[global, type] : function.stores)
      for (int32_t added : frame.sizes[type.dims.front()])
        rowsPerStep = std::max(rowsPerStep, added);
  }

  /// A beam's first child stays in its row. Each other takes over a row that has no child, and
  /// copies what the KV cache gained since those two parted.
  std::vector<Candidate> place(std::span<const Candidate> going) {
    constexpr int kFree = -1;
    std::vector<Candidate> placed(going.size(), {0, kFree, 0}), others;
    for (const Candidate &candidate : going)
      if (candidate.row < std::ssize(placed) && placed[candidate.row].row == kFree)
        placed[candidate.row] = candidate;
      else
        others.push_back(candidate);
    for (const Candidate &candidate : others) {
      auto row =
          static_cast<int>(std::ranges::find(placed, kFree, &Candidate::row) - placed.begin());
      placed[row] = candidate;
      const std::vector<int32_t> &tokens = beams[candidate.row].tokens;
      int64_t differing =
          row < std::ssize(beams)
              ? (tokens.end() - std::ranges::mismatch(tokens, beams[row].tokens).in1) * rowsPerStep
              : INT32_MAX;
      for (auto &[global, rows] : memory.globals)
        rows.fork(candidate.row, row, differing);
    }
    return placed;
  }

  void feed(const Frame &frame, std::span<const Feed> feeds, std::span<const Candidate> placed) {
    std::vector<int> parents;
    std::vector<Beam> next;
    for (const Candidate &candidate : placed) {
      parents.push_back(candidate.row);
      next.push_back(extended(candidate));
    }
    beams = std::move(next);
    feedNextStep(function, frame, feeds, batch, parents, spare);
    std::swap(batch, spare);
    for (int row = 0; row < batch.examples; ++row) {
      std::span<int32_t> tokens = batch.fields[run.stage.results.front()].edit(row);
      if (tokens.size() != 1)
        fail("for beams, the task '{}' must give its next decode step one token", run.task.name);
      tokens.front() = placed[row].token;
    }
  }

  TextTask &run;
  const Function &function;
  BeamOptions options;
  Batch batch, spare;
  Memory &memory;
  /// The position of that output.
  int scores;
  std::vector<int32_t> ends;
  std::vector<Beam> beams = std::vector<Beam>(1), finished;
  /// The most that any memory has gained in a decode step after the first.
  int32_t rowsPerStep = 0;
};

} // namespace

std::vector<int32_t> searchBeams(TextTask &run, Batch batch, const BeamOptions &options) {
  return BeamSearch(run, std::move(batch), options).search();
}

} // namespace weft::runtime
