#include "lowering/Report/Page.h"

#include <cmath>

namespace weft::report {

namespace {

/// As the style sheet has them.
constexpr double kRowHeight = 24, kGutterWidth = 150;
/// A difference that timing alone may well make.
constexpr double kNoticeableRatio = 1.05;

/// The kernels of one line of one stage. Two schedules may fuse it differently.
struct LineCost {
  llvm::SmallVector<const KernelCost *> kernels;
  double ms = 0;

  bool has(const std::string &directive) const {
    return llvm::any_of(kernels, [&](const KernelCost *kernel) {
      return llvm::is_contained(kernel->directives, directive) ||
             llvm::is_contained(kernel->innerDirectives, directive);
    });
  }
};

struct Line {
  std::string stage, place;
  std::array<LineCost, 2> sides;

  double longest() const { return std::max(sides[0].ms, sides[1].ms); }
};

/// The costliest first.
std::vector<Line> linesOf(Sides sides) {
  std::map<std::pair<std::string, std::string>, Line> byOrigin;
  for (auto [index, side] : llvm::enumerate(sides)) {
    for (const KernelCost &kernel : side.kernels) {
      // What follows a colon tells the stage's ops apart.
      std::string stage = kernel.stage.substr(0, kernel.stage.find(':'));
      Line &line =
          byOrigin.try_emplace({stage, kernel.place}, Line{stage, kernel.place, {}}).first->second;
      line.sides.at(index).kernels.push_back(&kernel);
      line.sides.at(index).ms += kernel.ms;
    }
  }
  std::vector<Line> lines;
  llvm::append_range(lines, llvm::make_second_range(byOrigin));
  llvm::sort(lines, [](const Line &a, const Line &b) { return a.longest() > b.longest(); });
  return lines;
}

/// What `other` lacks is marked. Of the ops inside a kernel, only that is shown.
Markup listDirectives(const LineCost &cost, const LineCost &other) {
  auto differs = [&](const std::string &directive) {
    bool isComparable = llvm::any_of(
        other.kernels, [](const KernelCost *kernel) { return !kernel->directives.empty(); });
    return isComparable && !other.has(directive);
  };
  Markup list;
  for (const KernelCost *kernel : cost.kernels) {
    list.add(R"(<div title="{0}"><span class="dim">{1}</span>)", kernel->routine, kernel->results);
    for (const std::string &directive : kernel->directives)
      list.add(R"( <code class="{0}">{1}</code>)", differs(directive) ? "changed" : "", directive);
    for (const std::string &directive : llvm::make_filter_range(kernel->innerDirectives, differs))
      list.add(R"( <code class="changed">{0}</code>)", directive);
    list.add("</div>");
  }
  return cost.kernels.empty() ? Markup(R"(<span class="dim">no kernel of its own</span>)") : list;
}

Markup timeBar(double ms, double longest) {
  return Markup(R"(<span class="bar" style="width:{0:f1}%"></span>)",
                longest > 0 ? 100 * ms / longest : 0);
}

Markup ratioCell(double baseline, double ms) {
  if (baseline == 0 || ms == 0)
    return Markup("<td></td>");
  double ratio = ms / baseline;
  const char *verdict = ratio > kNoticeableRatio       ? "slower"
                        : ratio < 1 / kNoticeableRatio ? "faster"
                                                       : "dim";
  return Markup(R"(<td class="number {0}">{1:f2}&times;</td>)", verdict, ratio);
}

/// From this row's node to the one that is `rows` further down. Far ones bow out further.
Markup arcTo(double rows, llvm::StringRef style) {
  double bow = kGutterWidth * 1.25 * std::abs(rows) / (std::abs(rows) + 12);
  if (rows == 0)
    return Markup(R"(<path class="{0}" d="M0 0C-16 -12 -16 12 0 0"/>)", style);
  return Markup(R"(<path class="{0}" d="M0 0C{1} 0 {1} {2} 0 {2}"/>)", style, -bow,
                rows * kRowHeight);
}

Markup drawNode(const Measurement &side, size_t row) {
  auto distance = [&](size_t other) {
    return static_cast<double>(other) - static_cast<double>(row);
  };
  Markup arcs;
  for (size_t source : side.kernels[row].sources)
    arcs.add("{0}", arcTo(distance(source), source < row ? "in" : "in again"));
  for (auto [reader, kernel] : llvm::enumerate(side.kernels))
    if (kernel.sources.contains(row))
      arcs.add("{0}", arcTo(distance(reader), "out"));
  return Markup(R"(<svg class="node">{0}<circle r="4" class="{1}"/></svg>)", arcs,
                side.kernels[row].gflops > 0 ? "product" : "plain");
}

} // namespace

Markup compareSchedules(Sides sides) {
  std::vector<Line> lines = linesOf(sides);
  Markup table(R"(<table class="schedules"><tr><th class="stage">Stage</th>)");
  for (auto [index, side] : llvm::enumerate(sides))
    table.add(R"(<th class="number">ms</th><th class="side{0}"><span class="key"></span>{1}</th>)",
              index, side.label);
  if (sides.size() > 1)
    table.add(R"(<th class="number">Time</th>)");
  for (const Line &line : lines) {
    table.add("</tr>\n<tr><td>{0}<div class=\"dim\">{1}</div></td>", line.stage, line.place);
    for (size_t index = 0; index < sides.size(); ++index) {
      const LineCost &cost = line.sides.at(index);
      table.add(R"(<td class="number side{0}">{1}{2}</td><td>{3}</td>)", index, figure(cost.ms),
                timeBar(cost.ms, lines.front().longest()),
                listDirectives(cost, line.sides.at(1 - index)));
    }
    if (sides.size() > 1)
      table.add("{0}", ratioCell(line.sides[0].ms, line.sides[1].ms));
  }
  table.add("</tr></table>\n");
  return table;
}

Markup drawKernelGraph(const Measurement &side) {
  double longest = 0;
  for (const KernelCost &kernel : side.kernels)
    longest = std::max(longest, kernel.ms);
  Markup table(R"(<table class="graph"><tr><th class="gutter"></th><th>Stage</th>)"
               R"(<th class="place">Line</th><th>Results</th><th class="number">Calls</th>)"
               R"(<th class="number">ms</th><th class="share"></th><th class="number">GFLOP/s</th>)"
               R"(<th class="number">GB/s</th><th class="bound">Of the roof</th></tr>)");
  for (auto [row, kernel] : llvm::enumerate(side.kernels)) {
    table.add("\n<tr title=\"{0}\"><td class=\"gutter\">{1}</td>", kernel.routine,
              drawNode(side, row));
    table.add(R"(<td title="{0}">{0}</td><td class="dim" title="{1}">{1}</td>)"
              R"(<td class="dim" title="{2}">{2}</td>)",
              kernel.stage, kernel.place, kernel.results);
    table.add(R"(<td class="number">{0}</td><td class="number">{1}</td><td>{2}</td>)",
              std::llround(kernel.calls), figure(kernel.ms), timeBar(kernel.ms, longest));
    table.add(R"(<td class="number">{0}</td><td class="number">{1}</td>)",
              kernel.gflops > 0 ? figure(kernel.gflops) : "",
              kernel.ms > 0 ? figure(kernel.megabytes / kernel.ms) : "");
    // What passes faster than memory delivers it has no roof.
    bool hasRoof = kernel.percentOfRoofline > 0;
    table.add(R"(<td><span class="percent">{0}</span> <span class="dim">{1}</span></td></tr>)",
              hasRoof ? Markup("{0:f0}%", kernel.percentOfRoofline) : Markup(), kernel.bound);
  }
  table.add("</table>\n");
  return table;
}

} // namespace weft::report
