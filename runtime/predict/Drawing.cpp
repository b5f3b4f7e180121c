#include "runtime/predict/Drawing.h"

#include "runtime/pictures/Svg.h"
#include "runtime/support/Messages.h"

#include <algorithm>

namespace weft::runtime {
namespace {

/// In pixels.
constexpr int64_t kMargin = 16, kWordSize = 16, kTagSize = 12, kWordPitch = 10, kGap = 18,
                  kLeastWidth = 26, kLevelHeight = 16, kCorner = 10, kArrow = 7, kTailOffset = 8,
                  kLineHeight = 20;
constexpr Svg::Style kTagStyle{.size = kTagSize, .colour = Svg::kInk};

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
      int64_t size = std::max({kLeastWidth, kWordPitch * Svg::columnsOf(words[word]),
                               Svg::kPitch * Svg::columnsOf(tagOf(word))});
      centres.push_back(width + size / 2);
      width += size + kGap;
    }
    width =
        std::max(width - kGap, kMargin + Svg::kPitch * Svg::columnsOf(prediction.label)) + kMargin;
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
    for (size_t word = 0; word < words.size(); ++word) {
      svg.addText(centres[word], baseline, words[word], {.size = kWordSize});
      svg.addText(centres[word], baseline + kLineHeight, tagOf(word), kTagStyle);
    }
    svg.addText(width / 2, height - kMargin, prediction.label, kTagStyle);
    for (const Arc &arc : arcs)
      addArc(arc);
    for (size_t word = 0; word < prediction.heads.size(); ++word)
      if (prediction.heads[word] == 0)
        addRoot(centres[word]);
    return svg.finish(width, height);
  }

private:
  std::string_view tagOf(size_t word) const {
    return word < prediction.tags.size() ? std::string_view(prediction.tags[word]) : "";
  }

  /// `path` ends above `x`, where the arrow's point comes down.
  void addArrow(const std::string &path, int64_t x) {
    svg.addLine(formatted("{} V{}", path, floor - kArrow), Svg::kInk);
    svg.addShape(formatted("M{} {} l-3.5 -{} h7 z", x, floor, kArrow), Svg::kInk);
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
    svg.addText(x, kMargin + kTagSize / 2, "root", kTagStyle);
    addArrow(formatted("M{} {}", x, kMargin + kTagSize), x);
  }

  const std::vector<std::string> &words;
  const Prediction &prediction;
  std::vector<Arc> arcs;
  std::vector<int64_t> centres;
  /// `floor` is where the arrows end.
  int64_t width = kMargin, floor = 0;
  Svg svg;
};

} // namespace

std::string drawHeads(const std::vector<std::string> &words, const Prediction &prediction) {
  return Drawing(words, prediction).draw();
}

} // namespace weft::runtime
