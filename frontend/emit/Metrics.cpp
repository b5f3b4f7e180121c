#include "frontend/emit/Builtin.h"

namespace weft::frontend {
namespace {

Metric::Part realPart(const Call &call, size_t slot, llvm::StringRef name = "") {
  return {name, call.emitter.materialize(call.emitter.read(call[slot]), Element::Real)};
}

Value perplexity(const Call &call) { return Metric{call.name, {realPart(call, 0)}}; }

Value ratio(const Call &call) {
  return Metric{call.name, {realPart(call, 0), realPart(call, 1, "divisor")}};
}

Value correlation(const Call &call) {
  Term guess = call.emitter.read(call[0]), gold = call.emitter.read(call[1]);
  if (guess.dims() != gold.dims())
    call.context.mismatch(call[0], "guesses over " + spell(gold.dims()));
  return Metric{call.name, {realPart(call, 0), realPart(call, 1, "gold")}};
}

/// A figure of guessed and right positions of a learned dimension.
Value compareLabels(const Call &call, bool needsSequence) {
  Emitter &emitter = call.emitter;
  Term guess = emitter.read(call[0]), gold = emitter.read(call[1]);
  DimAttr labels = emitter.rangeOf(gold);
  bool isSequence = gold.dims().size() == 1 && gold.dims()[0].isPerExample();
  if (!labels || !labels.isLearned() || (needsSequence && !isSequence))
    call.context.mismatch(
        call[1], needsSequence ? "a sequence of positions of a learned dimension, such as tag[seq]"
                               : "positions of a learned dimension, such as a stage's label");
  if (guess.dims() != gold.dims() || emitter.rangeOf(guess) != labels)
    call.context.mismatch(call[0], "guesses of the type " + spell(labels) + spell(gold.dims()));
  return Metric{call.name, {{"", guess.tensor, labels}, {"gold", gold.tensor, labels}}};
}

Value labelScore(const Call &call) { return compareLabels(call, /*needsSequence=*/false); }
Value spanF1(const Call &call) { return compareLabels(call, /*needsSequence=*/true); }

Value setScore(const Call &call) {
  Emitter &emitter = call.emitter;
  Term guess = emitter.read(call[0]), gold = emitter.read(call[1]);
  if (gold.element != Element::Bool || gold.dims().size() != 1 || gold.dims()[0].isPerExample())
    call.context.mismatch(call[1], "a set of labels, such as bool[class]");
  if (guess.element != Element::Bool || guess.dims() != gold.dims())
    call.context.mismatch(call[0], "guesses of the type bool" + spell(gold.dims()));
  return Metric{call.name, {{"", guess.tensor}, {"gold", gold.tensor}}};
}

Value answerScore(const Call &call) {
  Metric metric{call.name, {}};
  for (auto [slot, name] : llvm::enumerate(std::array{"", "end", "score", "null"})) {
    Term term = call.emitter.read(call[slot]);
    Element element = slot < 2 ? Element::Int : Element::Real;
    if (!term.dims().empty() || term.element > element)
      call.context.mismatch(call[slot], slot < 2 ? "one position" : "one number");
    metric.parts.push_back({name, call.emitter.materialize(term, element)});
  }
  return metric;
}

} // namespace

std::vector<Builtin> metricBuiltins() {
  return {
      {"perplexity", {"loss"}, perplexity},
      {"ratio", {"dividend", "divisor"}, ratio},
      {"pearson", {"guess", "gold"}, correlation},
      {"spearman", {"guess", "gold"}, correlation},
      {"matthews", {"guess", "gold"}, labelScore},
      {"f1", {"guess", "gold"}, labelScore},
      {"span_f1", {"guess", "gold"}, spanF1},
      {"micro_f1", {"guess", "gold"}, setScore},
      {"macro_f1", {"guess", "gold"}, setScore},
      {"exact_match", {"start", "end", "score", "null"}, answerScore},
      {"answer_f1", {"start", "end", "score", "null"}, answerScore},
  };
}

} // namespace weft::frontend
