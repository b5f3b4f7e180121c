#pragma once

#include "runtime/records/Record.h"

namespace weft::runtime {

/// Finds the columns that a task asks for among the headings of a file.
class Binder {
public:
  /// If the columns have an order, a number stands for the one at that place.
  Binder(const RecordRequest &request, const Cells &headings, bool hasOrder);

  /// Whether it has all that are not optional.
  bool isComplete() const { return lacking.empty(); }
  /// How many of those it has by their headings.
  int named() const { return namedColumns; }
  /// Says what is lacking or comes twice, and lists the headings.
  void expectComplete(const Place &place) const;
  const Cells &headings() const { return names; }

  /// `cellAt` gives the value under the heading at a position.
  Record read(Place place, const std::function<Json(size_t)> &cellAt) const;

  const std::shared_ptr<RecordShape> shape = std::make_shared<RecordShape>();

private:
  std::optional<Binding> bind(std::string_view wanted);
  bool addItems(std::string_view sum, Binding &binding);
  std::optional<size_t> find(std::string_view name);
  std::vector<size_t> match(std::string_view pattern) const;

  Cells names, keys;
  bool hasOrder, usedHeading = false;
  /// By heading: whether a column has it by name, so that no pattern takes it.
  std::vector<bool> taken;
  std::vector<const Column *> lacking;
  std::string repeated;
  int namedColumns = 0;
};

/// Gives the columns of these roles the values at the same positions, for a format with no
/// headings.
class RoleBinder {
public:
  RoleBinder(const RecordRequest &request,
             std::initializer_list<std::pair<Column::Role, const char *>> headings);

  Record read(Place place, std::span<const Json> cells) const;

  const std::shared_ptr<RecordShape> shape = std::make_shared<RecordShape>();
};

} // namespace weft::runtime
