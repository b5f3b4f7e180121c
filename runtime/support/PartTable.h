#pragma once

namespace weft::runtime {

/// The first entry that `matches`, or null. A part table is a list of pointers that ends in null.
/// The compiler writes one of each kind for a program, so that only those parts are linked.
template <typename Part, typename Predicate>
const Part *findPart(const Part *const *table, const Predicate &matches) {
  while (*table && !matches(**table))
    ++table;
  return *table;
}

} // namespace weft::runtime
