#include "tools/weft/quantize/Comparison.h"

#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"
#include "runtime/train/Evaluation.h"
#include "tools/weft/Meter.h"

#include <bit>
#include <cmath>

namespace weft::tools {
namespace {

using runtime::formatted;

constexpr const char *kMeasuring = "measuring before and after";

std::string spellChange(const std::string &name, double before, double after) {
  return formatted("{} {:.6g} before, {:.6g} after\n", name, before, after);
}

std::string compareTask(const Sample &sample, runtime::Session &before, runtime::Session &after) {
  Meter meter(kMeasuring, 2 * sample.steps);
  auto measure = [&](runtime::Session &session) {
    setLearnedSizes(session, *sample.data);
    return evaluate(session, chooseTask(session.manifest(), sample.name), *sample.data, 0,
                    static_cast<int>(sample.steps), 0, [&] { meter.advance(); })
        .metrics;
  };
  runtime::Report first = measure(before), second = measure(after);
  std::string text;
  for (const std::string &name : first.names())
    if (name != "count")
      text += spellChange(name, first.at(name), second.at(name));
  return text;
}

/// Of one output, over all the examples.
struct Difference {
  /// For reals these are sums of squares, and otherwise counts of elements.
  double apart = 0, whole = 0;
  runtime::Mean before, after;

  void add(runtime::Element element, std::span<const int32_t> old, std::span<const int32_t> now) {
    // A subset may have another size, and then nothing matches.
    for (size_t at = 0; at < old.size(); ++at) {
      bool isPaired = old.size() == now.size();
      if (element != runtime::Element::Real) {
        apart += isPaired && old[at] == now[at] ? 0 : 1;
        ++whole;
      } else if (double real = std::bit_cast<float>(old[at]); std::isfinite(real)) {
        double change = real - (isPaired ? std::bit_cast<float>(now[at]) : 0);
        apart += change * change;
        whole += real * real;
      }
    }
  }

  std::string spell(const runtime::Port &port) const {
    double share = apart == 0 ? 0 : apart / whole;
    if (port.type.element != runtime::Element::Real)
      return formatted("{} differs in {:.3g}% of its elements\n", port.name, 100 * share);
    if (port.name == "loss")
      return spellChange(port.name, before.value(), after.value());
    return formatted("{} differs by {:.3g}% of its norm\n", port.name, 100 * std::sqrt(share));
  }
};

std::string compareEntry(const Sample &sample, LoadedProgram &before, LoadedProgram &after) {
  Meter meter(kMeasuring, sample.steps);
  const runtime::Function &wide = before.session.manifest().functions[before.find(sample.function)];
  const runtime::Function &narrow = after.session.manifest().functions[after.find(sample.function)];
  std::vector<Difference> differences(wide.outputs.size());
  runtime::Memory memory = sample.emptyMemory();
  for (int64_t step = 0; step < sample.steps; ++step, meter.advance()) {
    const runtime::Frame &old = sample.run(before.session, step, memory);
    const runtime::Frame &now = sample.run(after.session, step, memory);
    for (int output = 0; Difference &difference : differences) {
      difference.before.add(wide, old, output);
      difference.after.add(narrow, now, output);
      for (int example = 0; example < old.examples; ++example)
        difference.add(wide.outputs[output].type.element, outputOf(wide, old, output, example),
                       outputOf(narrow, now, output, example));
      ++output;
    }
  }
  std::string text;
  for (size_t output = 0; output < differences.size(); ++output)
    text += differences[output].spell(wide.outputs[output]);
  return text;
}

} // namespace

void printComparison(const Sample &sample, LoadedProgram &before, LoadedProgram &after) {
  runtime::emit(sample.isTask ? compareTask(sample, before.session, after.session)
                              : compareEntry(sample, before, after));
}

} // namespace weft::tools
