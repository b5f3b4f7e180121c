#include "lowering/Report/Page.h"

namespace weft::report {

namespace {

constexpr char kStyleSheet[] = R"css(<style>
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --dim: #667080; --rule: #e3e7ec;
  --wash: #f4f6f8; --mark: #ffe9a8; --good: #157f3b; --bad: #c4302b; --a: #2a6fd6; --b: #dd6b12 }
@media (prefers-color-scheme: dark) { :root { --paper: #14171c; --ink: #e3e7ec; --dim: #939dab;
  --rule: #2b313a; --wash: #1e232b; --mark: #5a4710; --good: #56c47c; --bad: #f2726d;
  --a: #6aa5ff; --b: #f59a4a } }
.side0 { --side: var(--a) } .side1 { --side: var(--b) }
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1280px; min-width: 900px; margin: 0 auto; padding: 24px 28px 60px }
h1 { font-size: 24px; margin: 0; overflow-wrap: anywhere } h2 { font-size: 17px; margin: 32px 0 2px }
p { margin: 2px 0 10px; color: var(--dim) } .dim { color: var(--dim) }
.faster { color: var(--good); font-weight: 600 } .slower { color: var(--bad); font-weight: 600 }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 0 32px; align-items: end }
.key { display: inline-block; width: 10px; height: 10px; border-radius: 50%; margin-right: 7px;
  background: var(--side) }
table { border-collapse: collapse; width: 100%; table-layout: fixed; font-size: 13px;
  font-variant-numeric: tabular-nums }
th { text-align: left; font-weight: 600; border-bottom: 1px solid var(--dim) }
th, td { padding: 4px 8px; vertical-align: top; overflow-wrap: anywhere }
.number { text-align: right; width: 64px }
.bar { display: block; height: 4px; min-width: 1px; margin-left: auto; background: var(--side) }
.totals { margin-top: 18px } .totals th { vertical-align: bottom } .totals .number { width: 11% }
.totals td { font-size: 16px; padding: 7px 8px; border-bottom: 1px solid var(--rule) }
.schedules td { border-bottom: 1px solid var(--rule) } .schedules .stage { width: 21% }
.scroll { max-height: 640px; overflow-y: auto; border-bottom: 1px solid var(--dim) }
.scroll th { position: sticky; top: 0; background: var(--paper) }
code { font: 12px ui-monospace, monospace; padding: 1px 3px; border-radius: 3px;
  background: var(--wash); display: inline-block } code.changed { background: var(--mark) }
summary { cursor: pointer; font-weight: 600; margin: 6px 0 }
.graph td { height: 24px; padding: 0 8px; vertical-align: middle; white-space: nowrap;
  overflow: hidden; text-overflow: ellipsis }
.graph tr:hover td { background: var(--wash) } .graph .bar { height: 10px; margin: 0 }
.graph .gutter { width: 150px; overflow: visible; position: relative; padding: 0 }
.graph tr:hover .gutter { background: none; z-index: 1 }
.graph .place { width: 13% } .graph .share { width: 8% } .graph .bound { width: 104px }
.percent { display: inline-block; width: 38px; text-align: right }
.node { position: absolute; right: 6px; top: 12px; width: 1px; height: 1px; overflow: visible }
.node path { fill: none; stroke: var(--dim); opacity: .45; pointer-events: none }
.node .again { stroke-dasharray: 3 3 } .node .out { display: none }
.node circle { stroke: var(--side); stroke-width: 1.5; fill: var(--paper) }
.node .product { fill: var(--side) }
tr:hover .node path { display: inline; stroke: var(--ink); stroke-width: 2; opacity: 1 }
tr:hover .node .out { stroke: var(--side) }
svg text { font-size: 11px; fill: var(--dim) } .middle { text-anchor: middle } .end { text-anchor: end }
svg .label { fill: var(--ink); stroke: var(--paper); stroke-width: 3; paint-order: stroke }
.grid { stroke: var(--rule) } .leader { stroke: var(--dim); stroke-width: .6 }
.roof { fill: none; stroke: var(--ink); stroke-width: 1.5 }
.bubble { fill: var(--side); fill-opacity: .4; stroke: var(--side) } .bubble:hover { fill-opacity: 1 }
.live { fill: var(--side); fill-opacity: .16; stroke: var(--side) } .peak { fill: var(--side) }
.arena { stroke: var(--side); stroke-dasharray: 5 4 }
</style>
)css";

Markup listTotals(Sides sides) {
  Markup table(R"(<table class="totals"><tr><th>Schedule</th>)");
  for (const char *heading :
       {"Step, ms", "GFLOP/s", "Of peak", "Launches", "Arena, MiB", "Process, MiB"})
    table.add(R"(<th class="number">{0}</th>)", heading);
  for (auto [index, side] : llvm::enumerate(sides)) {
    table.add("</tr>\n<tr class=\"side{0}\"><td><span class=\"key\"></span>{1}", index, side.label);
    if (index > 0 && sides.front().ms > 0)
      table.add(R"( <span class="dim">takes {0:f2}&times; the time</span>)",
                side.ms / sides.front().ms);
    table.add("</td>");
    std::string share = side.peakGflops > 0
                            ? llvm::formatv("{0:f0}%", 100 * side.gflops / side.peakGflops).str()
                            : "";
    for (const std::string &cell :
         {figure(side.ms), figure(side.gflops), share, std::to_string(side.memory.size()),
          figure(side.arenaMib), figure(side.processMib)})
      table.add(R"(<td class="number">{0}</td>)", cell);
  }
  table.add("</tr></table>\n");
  return table;
}

Markup section(llvm::StringRef id, llvm::StringRef heading, llvm::StringRef legend,
               const Markup &body) {
  return Markup("<section id=\"{0}\"><h2>{1}</h2>\n<p>{2}</p>\n{3}</section>\n", id, heading,
                legend, body);
}

Markup drawGraphs(Sides sides) {
  Markup graphs;
  for (auto [index, side] : llvm::enumerate(sides))
    graphs.add(
        R"(<details class="side{0}"{1}><summary><span class="key"></span>{2}</summary>{3}</details>)",
        index, index + 1 == sides.size() ? " open" : "", side.label, drawKernelGraph(side));
  return graphs;
}

} // namespace

std::string writePage(llvm::StringRef title, llvm::StringRef subtitle, Sides sides) {
  Markup page("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
              "<meta name=\"generator\" content=\"weft report, version 1\">\n"
              "<title>{0}</title>\n{1}</head><body>\n<h1>{0}</h1>\n<p>{2}</p>\n{3}",
              title, Markup(kStyleSheet), subtitle, listTotals(sides));
  page.add(R"(<div class="pair">{0}{1}</div>)",
           section("roofline", "Roofline",
                   "A circle is a kernel with a matmul, and its area is its time. The roof is "
                   "what this machine's CPU reaches in f32.",
                   drawRoofline(sides)),
           section("memory", "Memory over a step",
                   "The intermediate tensors that are alive, under the dashed size of the arena. "
                   "Weights, results and scratch memory are outside it.",
                   drawMemory(sides)));
  page.add("{0}", section("schedules", "Schedules",
                          sides.size() > 1
                              ? "The costliest lines first. Directives that differ are marked."
                              : "The costliest lines first. Compare another with --schedule.",
                          Markup(R"(<div class="scroll">{0}</div>)", compareSchedules(sides))));
  page.add(
      "{0}</body></html>\n",
      section("graph", "Kernel graph",
              "In the order that they first run, with layers folded together. A filled node has "
              "a matmul. An arc is a tensor; a dashed one goes up, to the next layer. Point at "
              "a row to see what it reads and what reads it.",
              drawGraphs(sides)));
  return page.str();
}

} // namespace weft::report
