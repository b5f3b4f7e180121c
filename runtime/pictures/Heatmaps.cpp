#include "runtime/pictures/Heatmaps.h"

#include "runtime/pictures/Svg.h"
#include "runtime/session/Outputs.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::runtime {
namespace {

constexpr int64_t kMostCells = int64_t{1} << 20, kBorder = 16, kLine = 20, kLargestCell = 24,
                  kLeastNamedCell = 12, kPanelPixels = 512;
constexpr int kShades = 32;

/// One side of a matrix.
struct Side {
  std::string dim;
  int64_t size = 0;
  /// If any, one for each position.
  std::span<const std::string> labels;

  /// Empty where there is no room for a number.
  std::string nameOf(int64_t position, int64_t cell) const {
    if (!labels.empty())
      return labels[position];
    return position % ((kLeastNamedCell + cell - 1) / cell) == 0 ? std::to_string(position) : "";
  }
  /// The pixels that its names need.
  int64_t margin(int64_t cell) const {
    int64_t columns = 0;
    for (int64_t position = 0; position < size; ++position)
      columns = std::max(columns, Svg::columnsOf(nameOf(position, cell)));
    return columns * Svg::kPitch + 6;
  }
};

/// From red at `-kShades`, through near white, to blue.
std::string colourOf(int shade) {
  constexpr std::array kBlue = {0x2f, 0x5d, 0x8a}, kRed = {0xc8, 0x55, 0x1b};
  constexpr int kBlank = 0xf2;
  std::string colour = "#";
  for (int channel : shade < 0 ? kRed : kBlue)
    appendFormatted(colour, "{:02x}", kBlank + (channel - kBlank) * std::abs(shade) / kShades);
  return colour;
}

class Sheet {
public:
  /// `sides` are the rows and the columns, after the dimension of the panels if there is one.
  void addOutput(const std::string &name, std::span<const Side> sides,
                 std::span<const double> values) {
    double scale = 0;
    for (double value : values)
      if (std::isfinite(value))
        scale = std::max(scale, std::abs(value));
    const Side &rows = sides[sides.size() - 2], &columns = sides.back();
    std::string title = formatted("{}: {} down, {} across; full colour is {:.3g}", name, rows.dim,
                                  columns.dim, scale);
    svg.addText(kBorder, height += kLine, title, {.anchor = Svg::Anchor::Start});
    width = std::max(width, kBorder + Svg::columnsOf(title) * Svg::kPitch);

    bool isLabelled = !rows.labels.empty() || !columns.labels.empty();
    cell = std::clamp(kPanelPixels / std::max({rows.size, columns.size, int64_t{1}}),
                      isLabelled ? kLeastNamedCell : 2, kLargestCell);
    int64_t top = height + columns.margin(cell) + kLine / 2, left = kBorder;
    int64_t cells = rows.size * columns.size;
    height = top + rows.size * cell + kLine;
    for (int64_t panel = 0; panel < (sides.size() == 3 ? sides.front().size : 1); ++panel) {
      left += rows.margin(cell);
      addNames(rows, columns, left, top);
      addCells(values.subspan(panel * cells, cells), columns.size, scale, left, top);
      if (sides.size() == 3)
        svg.addText(left + columns.size * cell / 2, height - 4,
                    formatted("{} {}", sides.front().dim, panel), {});
      left += columns.size * cell + kBorder;
    }
    width = std::max(width, left);
  }

  std::string finish() const { return svg.finish(width + kBorder, height + kBorder); }

private:
  void addNames(const Side &rows, const Side &columns, int64_t left, int64_t top) {
    for (int64_t row = 0; row < rows.size; ++row)
      svg.addText(left - 4, top + row * cell + cell / 2 + 4, rows.nameOf(row, cell),
                  {.anchor = Svg::Anchor::End});
    for (int64_t column = 0; column < columns.size; ++column)
      svg.addText(left + column * cell + cell / 2 + 4, top - 4, columns.nameOf(column, cell),
                  {.anchor = Svg::Anchor::Start, .upright = true});
  }

  /// One path for each colour keeps the file small.
  void addCells(std::span<const double> values, int64_t columns, double scale, int64_t left,
                int64_t top) {
    std::map<std::string, std::string> paths;
    int64_t side = cell >= kLeastNamedCell ? cell - 1 : cell;
    for (int64_t index = 0; double value : values) {
      std::string colour =
          std::isfinite(value)
              ? colourOf(scale > 0 ? static_cast<int>(std::lround(value / scale * kShades)) : 0)
              : "black";
      appendFormatted(paths[colour], "M{0} {1}h{2}v{2}h-{2}z", left + index % columns * cell,
                      top + index / columns * cell, side);
      ++index;
    }
    for (const auto &[colour, path] : paths)
      svg.addShape(path, colour);
  }

  Svg svg;
  int64_t width = 0, height = 0, cell = 0;
};

} // namespace

std::string drawHeatmaps(const Manifest &manifest, const Function &function, const Frame &frame,
                         std::span<const std::string> labels) {
  Sheet sheet;
  bool isDrawn = false, isLabelled = false;
  for (int output = 0; output < std::ssize(function.outputs); ++output) {
    const Port &port = function.outputs[output];
    if (port.type.dims.size() != 2 && port.type.dims.size() != 3)
      continue;
    std::span<const int32_t> elements = outputOf(function, frame, output, 0);
    if (std::ssize(elements) > kMostCells)
      fail("--svg: '{}' has {} elements, and the limit is {}", port.name, elements.size(),
           kMostCells);
    std::vector<Side> sides;
    for (DimId id : port.type.dims) {
      const Dim &dim = manifest.dims[id];
      int32_t size = frame.sizes[id].front();
      bool fits = dim.kind == Dim::Kind::PerExample && size == std::ssize(labels);
      sides.push_back({dim.name, size, fits ? labels : labels.first(0)});
      isLabelled |= fits;
    }
    std::vector<double> values;
    for (int32_t bits : elements)
      values.push_back(port.type.element == Element::Real ? double{std::bit_cast<float>(bits)}
                                                          : bits);
    sheet.addOutput(port.name, sides, values);
    isDrawn = true;
  }
  if (!isDrawn)
    fail<UsageError>("--svg: '{}' has no output with two or three dimensions", function.name);
  if (!labels.empty() && !isLabelled)
    fail("--labels: no dimension of the first example's matrices has {} positions", labels.size());
  return sheet.finish();
}

} // namespace weft::runtime
