#include "runtime/train/Metrics.h"

#include "runtime/data/Spans.h"
#include "runtime/io/Lines.h"
#include "runtime/supervised/Answers.h"
#include "runtime/support/Messages.h"
#include "runtime/train/StandIns.h"
#include "runtime/train/Statistics.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::runtime {

class Tally {
public:
  /// The output `output` of a task's evaluation, on `data`.
  struct Source {
    const Manifest &manifest;
    const Function &function;
    const Dataset &data;
    int output;
  };

  explicit Tally(const Source &source)
      : manifest(source.manifest), function(source.function), data(source.data),
        output(source.output), name(function.outputs[output].name) {}
  virtual ~Tally() = default;

  virtual void add(const Frame &frame) = 0;
  virtual void report(Report &report) const = 0;

protected:
  int part(const std::string &suffix) const { return findOutput(function, name + "." + suffix); }

  /// The labels of the batch that `other` is shaped like, and that training never saw.
  std::vector<UnseenLabel> unseenIn(int other) const {
    std::vector<UnseenLabel> found;
    for (const UnseenLabel &label : data.unseenLabels())
      if (auto input = std::ranges::find(function.inputs, label.field, &Port::name);
          input != function.inputs.end() && input->type.dims == function.outputs[other].type.dims &&
          input->range == function.outputs[other].range)
        found.push_back(label);
    return found;
  }

  /// Adds the elements of `own` that no unseen label decides.
  void addSeen(const Frame &frame, int own, Mean &mean) const {
    if (data.unseenLabels().empty()) {
      mean.add(function, frame, own);
      return;
    }
    for (int example = 0; example < frame.examples; ++example) {
      std::span<const int32_t> elements = outputOf(function, frame, own, example);
      std::vector<bool> isLeftOut(elements.size());
      for (const UnseenLabel &label : data.unseenLabels())
        if (label.example == example) {
          auto [first, count] = elementsOfLabel(function, frame, own, label);
          std::fill_n(isLeftOut.begin() + static_cast<ptrdiff_t>(first), count, true);
        }
      for (size_t element = 0; element < elements.size(); ++element)
        if (!isLeftOut[element])
          mean.add(function.outputs[own].type.element, elements[element]);
    }
  }

  const Dim &labelsDim() const { return manifest.dims[function.outputs[output].range.value()]; }
  /// Null if the data has only their numbers.
  const Vocabulary *labelNames() const {
    std::shared_ptr<const Vocabularies> all = data.vocabularies();
    return all && all->contains(labelsDim().name) ? &all->at(labelsDim().name) : nullptr;
  }

  const Manifest &manifest;
  const Function &function;
  const Dataset &data;
  int output;
  const std::string &name;
};

namespace {

class MeanTally : public Tally {
public:
  MeanTally(const Source &source, bool isPerplexity) : Tally(source), isPerplexity(isPerplexity) {}

  void add(const Frame &frame) override {
    if (data.unseenLabels().empty() || isPerplexity || isLoss(frame)) {
      addSeen(frame, output, mean);
      return;
    }
    mean.add(function, frame, output);
    auto labels = std::ranges::find(function.inputs, data.unseenLabels()[0].field, &Port::name);
    lacksWrongLabel |=
        labels != function.inputs.end() && labels->range && manifest.dims[*labels->range].size == 1;
  }

  void report(Report &report) const override {
    if (mean.count == 0)
      report.addUndefined(name, "no element of this data counts towards it");
    else if (lacksWrongLabel)
      report.addUndefined(name, "training saw only one label, and this data has others");
    else
      report.add(name, isPerplexity ? std::exp(mean.value()) : mean.value());
  }

private:
  bool isLoss(const Frame &frame) const {
    int loss = findOutput(function, "loss");
    for (int example = 0; example < frame.examples; ++example)
      if (!std::ranges::equal(outputOf(function, frame, output, example),
                              outputOf(function, frame, loss, example)))
        return false;
    return function.outputs[output].type.element == Element::Real;
  }

  bool isPerplexity, lacksWrongLabel = false;
  Mean mean;
};

class RatioTally : public Tally {
public:
  using Tally::Tally;

  void add(const Frame &frame) override {
    dividend.add(function, frame, output);
    divisor.add(function, frame, part("divisor"));
  }

  void report(Report &report) const override {
    if (!std::isfinite(divisor.sum))
      report.add(name, divisor.sum);
    else if (divisor.sum == 0 && dividend.sum == 0)
      report.addUndefined(name, "both of its sums are 0");
    else
      report.add(name, dividend.sum / divisor.sum);
  }

private:
  Mean dividend, divisor;
};

class CorrelationTally : public Tally {
public:
  CorrelationTally(const Source &source, decltype(&pearson) correlate)
      : Tally(source), correlate(correlate) {}

  void add(const Frame &frame) override {
    for (auto [own, values] : {std::pair(output, &guesses), std::pair(part("gold"), &answers)})
      for (int example = 0; example < frame.examples; ++example)
        for (int32_t bits : outputOf(function, frame, own, example))
          values->push_back(std::bit_cast<float>(bits));
  }

  void report(Report &report) const override {
    auto isFinite = [](double value) { return std::isfinite(value); };
    auto varies = [](const std::vector<double> &values) {
      return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
    };
    if (!std::ranges::all_of(guesses, isFinite) || !std::ranges::all_of(answers, isFinite))
      report.add(name, std::nan(""));
    else if (!varies(answers) || !varies(guesses))
      report.addUndefined(name, varies(answers) ? "the guesses are all the same"
                                                : "the right values are all the same");
    else
      report.add(name, correlate(guesses, answers));
  }

private:
  decltype(&pearson) correlate;
  std::vector<double> guesses, answers;
};

class LabelTally : public Tally {
public:
  LabelTally(const Source &source, bool isF1) : Tally(source), isF1(isF1) {}

  void add(const Frame &frame) override {
    int gold = part("gold");
    std::map<std::pair<int, int>, int32_t> unseen;
    for (const UnseenLabel &label : unseenIn(gold))
      unseen[{label.example, label.position}] = -1 - unseenNames.add(std::string(label.name));
    for (int example = 0; example < frame.examples; ++example) {
      std::span<const int32_t> answers = outputOf(function, frame, gold, example);
      for (int position = 0; int32_t guess : outputOf(function, frame, output, example)) {
        auto code = unseen.find({example, position});
        confusion.add(guess, code == unseen.end() ? answers[position] : code->second);
        ++position;
      }
    }
  }

  void report(Report &report) const override {
    if (!isF1)
      report.add(name, confusion.matthews());
    else if (labelsDim().size != 2)
      report.add(name, confusion.macroF1());
    else
      report.add(name, confusion.f1Of(labelNames() ? labelNames()->find("1").value_or(1) : 1));
  }

private:
  bool isF1;
  Confusion confusion;
  Vocabulary unseenNames;
};

class SpanTally : public Tally {
public:
  explicit SpanTally(const Source &source) : Tally(source), labels(labelNames()) {
    spans.hasEntities = labels && areEntityTags(*labels);
  }

  void add(const Frame &frame) override {
    if (!labels)
      return;
    int gold = part("gold");
    std::vector<UnseenLabel> unseen = unseenIn(gold);
    for (int example = 0; example < frame.examples; ++example) {
      std::vector<std::string_view> answers = namesIn(frame, gold, example);
      for (const UnseenLabel &label : unseen)
        if (label.example == example)
          answers[label.position] = label.name;
      hasNames |= !std::ranges::all_of(answers, isDigits);
      spans.add(namesIn(frame, output, example), answers);
    }
  }

  void report(Report &report) const override {
    if (hasNames)
      report.add(name, spans.f1());
    else
      report.addUndefined(name, formatted("spans need the names of the labels of '{}', such as "
                                          "B-LOC, and this data has only their numbers",
                                          labelsDim().name));
  }

private:
  std::vector<std::string_view> namesIn(const Frame &frame, int own, int example) const {
    std::vector<std::string_view> names;
    for (int32_t row : outputOf(function, frame, own, example))
      names.emplace_back(labels->name(row));
    return names;
  }

  const Vocabulary *labels;
  /// Whether any right answer so far is more than a number.
  bool hasNames = false;
  SpanCounts spans;
};

class SetTally : public Tally {
public:
  SetTally(const Source &source, bool isMacro) : Tally(source), isMacro(isMacro) {}

  void add(const Frame &frame) override {
    for (int example = 0; example < frame.examples; ++example) {
      std::span<const int32_t> guesses = outputOf(function, frame, output, example),
                               answers = outputOf(function, frame, part("gold"), example);
      byLabel.resize(guesses.size());
      for (size_t label = 0; label < guesses.size(); ++label) {
        byLabel[label].guessed += guesses[label];
        byLabel[label].gold += answers[label];
        byLabel[label].right += guesses[label] & answers[label];
      }
    }
    for (const UnseenLabel &label : data.unseenMembers())
      if (auto input = std::ranges::find(function.inputs, label.field, &Port::name);
          input != function.inputs.end() && input->type.dims == function.outputs[output].type.dims)
        ++unseen[std::string(label.name)];
  }

  void report(Report &report) const override {
    SpanCounts all;
    Mean ofLabels{.count = std::ssize(unseen)};
    for (const auto &[label, uses] : unseen)
      all.gold += uses;
    for (const SpanCounts &label : byLabel) {
      all = {all.guessed + label.guessed, all.gold + label.gold, all.right + label.right};
      ofLabels.sum += label.f1();
      ofLabels.count += label.guessed + label.gold > 0;
    }
    if (ofLabels.count == 0)
      report.addUndefined(name, "no label is guessed or right");
    else
      report.add(name, isMacro ? ofLabels.value() : all.f1());
  }

private:
  bool isMacro;
  std::vector<SpanCounts> byLabel;
  std::map<std::string, int64_t> unseen;
};

class SetMatchTally : public Tally {
public:
  using Tally::Tally;

  void add(const Frame &frame) override {
    for (int example = 0; example < frame.examples; ++example)
      mean.add(Element::Bool,
               outputOf(function, frame, output, example)[0] &&
                   std::ranges::count(data.unseenMembers(), example, &UnseenLabel::example) == 0);
  }

  void report(Report &report) const override { report.add(name, mean.value()); }

private:
  Mean mean;
};

class AnswerTally : public Tally {
public:
  AnswerTally(const Source &source, AnswerKey::Measure measure) : Tally(source), measure(measure) {}

  void add(const Frame &frame) override {
    for (int example = 0; example < frame.examples; ++example) {
      auto bitsOf = [&](int own) { return outputOf(function, frame, own, example)[0]; };
      guesses.push_back({bitsOf(output), bitsOf(part("end")),
                         std::bit_cast<float>(bitsOf(part("score"))),
                         std::bit_cast<float>(bitsOf(part("null")))});
    }
  }

  void report(Report &report) const override {
    const auto *key = dynamic_cast<const AnswerKey *>(data.groundTruth());
    if (!key) {
      report.addUndefined(name,
                          "it needs the text of the stage 'questions', and this data has none");
      return;
    }
    if (std::ranges::any_of(guesses, [](const SpanGuess &guess) {
          return std::isnan(guess.score) || std::isnan(guess.null);
        })) {
      report.add(name, std::nan(""));
      return;
    }
    AnswerKey::Grade grade = key->grade(guesses, measure);
    report.add(name, grade.figure);
    if (!key->hasUnanswerable())
      return;
    report.add(name + ".best", grade.best);
    report.add(name + ".threshold", grade.bestThreshold);
  }

private:
  AnswerKey::Measure measure;
  std::vector<SpanGuess> guesses;
};

std::unique_ptr<Tally> makeTally(MetricKind kind, const Tally::Source &source) {
  switch (kind) {
  case MetricKind::Mean:
  case MetricKind::Perplexity:
    return std::make_unique<MeanTally>(source, kind == MetricKind::Perplexity);
  case MetricKind::Ratio:
    return std::make_unique<RatioTally>(source);
  case MetricKind::Pearson:
  case MetricKind::Spearman:
    return std::make_unique<CorrelationTally>(source,
                                              kind == MetricKind::Pearson ? pearson : spearman);
  case MetricKind::Matthews:
  case MetricKind::F1:
    return std::make_unique<LabelTally>(source, kind == MetricKind::F1);
  case MetricKind::SpanF1:
    return std::make_unique<SpanTally>(source);
  case MetricKind::MicroF1:
  case MetricKind::MacroF1:
    return std::make_unique<SetTally>(source, kind == MetricKind::MacroF1);
  case MetricKind::SetMatch:
    return std::make_unique<SetMatchTally>(source);
  case MetricKind::ExactMatch:
  case MetricKind::AnswerF1:
    return std::make_unique<AnswerTally>(source, kind == MetricKind::ExactMatch ? matchExactly
                                                                                : matchWords);
  }
  fail<std::logic_error>("a metric has no kind");
}

} // namespace

void SpanCounts::add(std::span<const std::string_view> guesses,
                     std::span<const std::string_view> answers) {
  auto spansOf = [&](std::span<const std::string_view> labels) {
    if (hasEntities)
      return findSpans(labels);
    std::vector<Span> words;
    for (size_t word = 0; word < labels.size(); ++word)
      if (labels[word] != "O")
        words.push_back({word, word, labels[word]});
    return words;
  };
  std::vector<Span> found = spansOf(guesses), wanted = spansOf(answers);
  guessed += std::ssize(found);
  gold += std::ssize(wanted);
  right += std::ranges::count_if(
      found, [&](const Span &span) { return std::ranges::binary_search(wanted, span); });
}

double SpanCounts::f1() const {
  return right == 0 ? 0 : 2 * static_cast<double>(right) / static_cast<double>(guessed + gold);
}

Metrics::Metrics(const Manifest &manifest, const Task &task, const Dataset &data)
    : function(manifest.functions[task.evaluate]), lossOutput(findOutput(function, "loss")) {
  tallies.push_back(makeTally(MetricKind::Mean, {manifest, function, data, lossOutput}));
  for (int output = 0; output < std::ssize(function.outputs); ++output) {
    const std::string &name = function.outputs[output].name;
    if (output != lossOutput && !isInternal(name))
      tallies.push_back(
          makeTally(task.metrics.contains(name) ? task.metrics.at(name) : MetricKind::Mean,
                    {manifest, function, data, output}));
  }
}

Metrics::~Metrics() = default;

void Metrics::add(const Frame &frame) {
  count += elementCount(function.outputs[lossOutput].type, frame);
  for (const std::unique_ptr<Tally> &tally : tallies)
    tally->add(frame);
}

Report Metrics::report() const {
  Report report;
  for (const std::unique_ptr<Tally> &tally : tallies)
    tally->report(report);
  report.add("count", count);
  return report;
}

} // namespace weft::runtime
