#include "runtime/commands/Metrics.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace weft::runtime {
namespace {

struct Span {
  size_t first = 0, last = 0;
  std::string_view type;

  auto operator<=>(const Span &) const = default;
};

/// As conlleval reads them: `I` and `E` begin a span where there is none of their type to go on.
std::vector<Span> findSpans(std::span<const std::string_view> labels) {
  std::vector<Span> spans;
  bool isOpen = false;
  for (size_t position = 0; position < labels.size(); ++position) {
    std::string_view label = labels[position];
    if (label == "O") {
      isOpen = false;
      continue;
    }
    if (label.size() < 3 || label[1] != '-' || label.find_first_of("BIES") != 0)
      fail("span_f1 needs labels such as O, B-LOC, I-LOC, E-LOC and S-LOC, but the data has '{}'",
           label);
    std::string_view type = label.substr(2);
    if (isOpen && (label[0] == 'I' || label[0] == 'E') && spans.back().type == type)
      spans.back().last = position;
    else
      spans.push_back({position, position, type});
    isOpen = label[0] == 'B' || label[0] == 'I';
  }
  return spans;
}

std::vector<std::string_view> namesOf(const Vocabulary &labels, std::span<const int32_t> rows) {
  std::vector<std::string_view> names;
  for (int32_t row : rows)
    names.emplace_back(labels.name(row));
  return names;
}

} // namespace

void SpanCounts::add(std::span<const std::string_view> guesses,
                     std::span<const std::string_view> answers) {
  std::vector<Span> found = findSpans(guesses), wanted = findSpans(answers);
  guessed += std::ssize(found);
  gold += std::ssize(wanted);
  right += std::ranges::count_if(
      found, [&](const Span &span) { return std::ranges::binary_search(wanted, span); });
}

double SpanCounts::f1() const {
  return right == 0 ? 0 : 2 * static_cast<double>(right) / static_cast<double>(guessed + gold);
}

Metrics::Metrics(const Manifest &manifest, const Task &task, const Dataset &data)
    : manifest(manifest), function(manifest.functions[task.evaluate]), data(data),
      figures{{findOutput(function, "loss")}} {
  for (int output = 0; output < std::ssize(function.outputs); ++output) {
    const std::string &name = function.outputs[output].name;
    // No report's name has a dot: those outputs serve `show` or another figure.
    if (name != "loss" && name.find('.') == std::string::npos)
      figures.push_back(
          {output, task.metrics.contains(name) ? task.metrics.at(name) : MetricKind::Mean});
  }
}

void Metrics::add(const Frame &frame) {
  for (Figure &figure : figures) {
    if (figure.kind == MetricKind::SpanF1) {
      addSpans(figure, frame);
      continue;
    }
    figure.mean.add(function, frame, figure.output);
    if (function.outputs[figure.output].type.element == Element::Bool)
      overruleUnseen(figure, frame);
  }
}

bool Metrics::isShapedLike(int output, std::string_view field) const {
  auto input = std::ranges::find(function.inputs, field, &Port::name);
  return input != function.inputs.end() && input->type.dims == function.outputs[output].type.dims;
}

/// The model was given label 0 in place of an unseen one, and may have guessed that.
void Metrics::overruleUnseen(Figure &figure, const Frame &frame) const {
  std::set<std::pair<int, int>> places;
  for (const UnseenLabel &label : data.unseenLabels())
    if (isShapedLike(figure.output, label.field))
      places.emplace(label.example, label.position);
  for (auto [example, position] : places)
    figure.mean.sum -= outputOf(function, frame, figure.output, example)[position];
}

void Metrics::addSpans(Figure &figure, const Frame &frame) const {
  const Port &port = function.outputs[figure.output];
  const std::string &dim = manifest.dims[port.range.value()].name;
  std::shared_ptr<const Vocabularies> vocabularies = data.vocabularies();
  if (!vocabularies || !vocabularies->contains(dim))
    fail("'{}' needs the names of the labels of '{}', and this data has only their numbers",
         port.name, dim);
  const Vocabulary &labels = vocabularies->at(dim);
  int gold = findOutput(function, port.name + ".gold");
  for (int example = 0; example < frame.examples; ++example) {
    std::vector<std::string_view> answers =
        namesOf(labels, outputOf(function, frame, gold, example));
    for (const UnseenLabel &label : data.unseenLabels())
      if (label.example == example && isShapedLike(gold, label.field))
        answers[label.position] = label.name;
    figure.spans.add(namesOf(labels, outputOf(function, frame, figure.output, example)), answers);
  }
}

Report Metrics::report() const {
  Report report;
  for (const Figure &figure : figures) {
    double value = figure.kind == MetricKind::SpanF1 ? figure.spans.f1() : figure.mean.value();
    report.add(function.outputs[figure.output].name,
               figure.kind == MetricKind::Perplexity ? std::exp(value) : value);
  }
  report.add("count", figures.front().mean.count);
  return report;
}

} // namespace weft::runtime
