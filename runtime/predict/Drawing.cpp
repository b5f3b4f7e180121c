#include "runtime/predict/Drawing.h"

#include "runtime/support/Messages.h"

#include <algorithm>
#include <utf8proc.h>

namespace weft::runtime {
namespace {

/// In pixels. The font has a fixed pitch, since nothing else tells how wide a word will be.
constexpr int64_t kMargin = 16, kWordSize = 16, kTagSize = 12, kPitch = 10, kTagPitch = 8,
                  kGap = 18, kLeastWidth = 26, kLevelHeight = 16, kCorner = 10, kArrow = 7,
                  kTailOffset = 8, kLineHeight = 20;
constexpr std::string_view kInk = "#2f5d8a";

/// Text that XML can hold. It forbids control characters and the last two of the first plane.
std::string escaped(std::string_view text) {
  std::string safe = printable(text), xml;
  for (std::string_view rest = safe; !rest.empty();) {
    std::string_view before = rest;
    int32_t character = takeCharacter(rest);
    if (character == '<' || character == '>' || character == '&')
      xml += character == '&' ? "&amp;" : character == '<' ? "&lt;" : "&gt;";
    else if (character == 0xfffe || character == 0xffff)
      xml += "\ufffd";
    else
      xml += before.substr(0, before.size() - rest.size());
  }
  return xml;
}

int64_t columnsOf(std::string_view text) {
  std::string safe = printable(text);
  int64_t columns = 0;
  for (std::string_view rest = safe; !rest.empty();)
    columns += utf8proc_charwidth(takeCharacter(rest));
  return columns;
}

struct Arc {
  int64_t head, dependent, level = 0;

  int64_t left() const { return std::min(head, dependent); }
  int64_t length() const { return std::abs(head - dependent); }
};

/// Each arc runs above all the shorter ones that it overlaps.
std::vector<Arc> stackArcs(const std::vector<int64_t> &heads) {
  std::vector<Arc> arcs;
  for (int64_t word = 0; word < std::ssize(heads); ++word)
    if (heads[word] > 0)
      arcs.push_back({heads[word] - 1, word});
  std::ranges::sort(arcs, {},
                    [](const Arc &arc) { return std::pair(arc.length(), arc.dependent); });
  std::vector<int64_t> levelOverGap(heads.size());
  for (Arc &arc : arcs) {
    std::span gaps = std::span(levelOverGap).subspan(arc.left(), arc.length());
    arc.level = std::ranges::max(gaps) + 1;
    std::ranges::fill(gaps, arc.level);
  }
  return arcs;
}

class Drawing {
public:
  Drawing(const std::vector<std::string> &words, const Prediction &prediction)
      : words(words), prediction(prediction), arcs(stackArcs(prediction.heads)) {
    for (size_t word = 0; word < words.size(); ++word) {
      int64_t size = std::max(
          {kLeastWidth, kPitch * columnsOf(words[word]), kTagPitch * columnsOf(tagOf(word))});
      centres.push_back(width + size / 2);
      width += size + kGap;
    }
    width = std::max(width - kGap, kMargin + kTagPitch * columnsOf(prediction.label)) + kMargin;
    int64_t levels = 0;
    for (const Arc &arc : arcs)
      levels = std::max(levels, arc.level);
    floor = kMargin + kArrow + levels * kLevelHeight;
    if (std::ranges::count(prediction.heads, 0) > 0)
      floor += kTagSize + kLevelHeight;
  }

  std::string draw() {
    int64_t baseline = floor + kLineHeight;
    int64_t height =
        baseline + kLineHeight * (!prediction.tags.empty() + !prediction.label.empty()) + kMargin;
    appendFormatted(svg,
                    R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" )"
                    R"(viewBox="0 0 {0} {1}" font-family="monospace" text-anchor="middle">)"
                    "\n"
                    R"(<rect width="{0}" height="{1}" fill="white"/>)"
                    "\n",
                    width, height);
    for (size_t word = 0; word < words.size(); ++word) {
      addText(centres[word], baseline, kWordSize, "black", words[word]);
      addText(centres[word], baseline + kLineHeight, kTagSize, kInk, tagOf(word));
    }
    addText(width / 2, height - kMargin, kTagSize, kInk, prediction.label);
    for (const Arc &arc : arcs)
      addArc(arc);
    for (size_t word = 0; word < prediction.heads.size(); ++word)
      if (prediction.heads[word] == 0)
        addRoot(centres[word]);
    return svg + "</svg>\n";
  }

private:
  std::string_view tagOf(size_t word) const {
    return word < prediction.tags.size() ? std::string_view(prediction.tags[word]) : "";
  }

  void addText(int64_t x, int64_t y, int64_t size, std::string_view colour, std::string_view text) {
    if (!text.empty())
      appendFormatted(svg,
                      R"(<text x="{}" y="{}" font-size="{}" fill="{}">{}</text>)"
                      "\n",
                      x, y, size, colour, escaped(text));
  }

  /// `path` ends above `x`, where the arrow's point comes down.
  void addArrow(const std::string &path, int64_t x) {
    appendFormatted(svg,
                    R"(<path d="{0} V{1}" fill="none" stroke="{2}" stroke-width="1.3"/>)"
                    "\n"
                    R"(<path d="M{3} {4} l-3.5 -{5} h7 z" fill="{2}"/>)"
                    "\n",
                    path, floor - kArrow, kInk, x, floor, kArrow);
  }

  void addArc(const Arc &arc) {
    int64_t direction = arc.dependent > arc.head ? 1 : -1, corner = direction * kCorner;
    int64_t from = centres[arc.head] + direction * kTailOffset, to = centres[arc.dependent];
    int64_t top = floor - kArrow - arc.level * kLevelHeight;
    addArrow(formatted("M{0} {1} V{2} q0 -{3} {4} -{3} H{5} q{4} 0 {4} {3}", from, floor,
                       top + kCorner, kCorner, corner, to - corner),
             to);
  }

  void addRoot(int64_t x) {
    addText(x, kMargin + kTagSize / 2, kTagSize, kInk, "root");
    addArrow(formatted("M{} {}", x, kMargin + kTagSize), x);
  }

  const std::vector<std::string> &words;
  const Prediction &prediction;
  std::vector<Arc> arcs;
  std::vector<int64_t> centres;
  /// `floor` is where the arrows end.
  int64_t width = kMargin, floor = 0;
  std::string svg;
};

} // namespace

std::string drawHeads(const std::vector<std::string> &words, const Prediction &prediction) {
  return Drawing(words, prediction).draw();
}

} // namespace weft::runtime
