// The formats whose columns have names, but no order: JSON, CoNLL-U and arrays.

#include "runtime/data/Conllu.h"
#include "runtime/io/Npy.h"
#include "runtime/records/Binder.h"
#include "runtime/records/Formats.h"
#include "runtime/support/Messages.h"

#include <algorithm>
#include <set>

namespace weft::runtime {

void readJsonRecords(JsonRecords records, const RecordRequest &request,
                     const RecordVisitor &visit) {
  // Any record may lack a key, so the first ones give them together, and a later one may add more.
  std::vector<JsonRecord> sample = records.takeSample();
  std::set<std::string> keys;
  auto addKeys = [&](const JsonRecord &record) {
    size_t before = keys.size();
    for (const auto &[key, value] : record.object.items())
      keys.insert(key);
    return keys.size() > before;
  };
  std::ranges::for_each(sample, addKeys);
  Cells headings(keys.begin(), keys.end());
  Binder binder(request, headings, /*hasOrder=*/false);
  binder.expectComplete(sample.front().place);
  auto add = [&](const JsonRecord &record) {
    visit(binder.read(record.place, [&](size_t position) {
      auto found = record.object.find(headings[position]);
      if (found != record.object.end())
        return *found;
      const Json *respelled = findMember(record.object, {headingKey(headings[position])});
      return respelled ? *respelled : Json(Json::value_t::discarded);
    }));
  };
  std::ranges::for_each(sample, add);
  while (!records.atEnd())
    add(records.next());
}

void readTreebank(Lines &lines, const RecordRequest &request, const RecordVisitor &visit) {
  using Row = ConlluSentence;
  constexpr auto kColumns =
      std::to_array<std::pair<const char *, Row::Column>>({{"form", Row::Form},
                                                           {"words", Row::Form},
                                                           {"tokens", Row::Form},
                                                           {"lemma", Row::Lemma},
                                                           {"upos", Row::Upos},
                                                           {"xpos", Row::Xpos},
                                                           {"feats", Row::Feats},
                                                           {"head", Row::Head},
                                                           {"heads", Row::Head},
                                                           {"deprel", Row::Deprel},
                                                           {"deps", Row::Deps},
                                                           {"misc", Row::Misc}});
  Cells headings;
  for (const auto &[heading, column] : kColumns)
    headings.emplace_back(heading);
  headings.emplace_back("text");
  Binder binder(request, headings, /*hasOrder=*/false);
  for (ConlluSentence sentence; sentence.read(lines);) {
    binder.expectComplete(sentence.place);
    if (sentence.rows.empty())
      continue;
    Record record = binder.read(sentence.place, [&](size_t position) -> Json {
      if (position == kColumns.size())
        return sentence.surface();
      Row::Column column = kColumns[position].second;
      Cells cells = sentence.column(column);
      // Elsewhere an underscore is a word, or says that there are no features.
      if (column == Row::Upos || column == Row::Xpos || column == Row::Head ||
          column == Row::Deprel)
        std::ranges::replace(cells, Row::kNothing, "");
      return cells;
    });
    record.sentence = &sentence;
    visit(record);
  }
}

void readArrays(std::span<const std::string> files, const RecordRequest &request,
                const RecordVisitor &visit) {
  std::vector<NpyFile> arrays;
  Cells headings;
  for (const std::string &file : files) {
    arrays.emplace_back(file);
    headings.push_back(Path(file).stem());
    if (arrays.back().rows() != arrays.front().rows())
      fail("{} has {} rows, and {} has {}", files.front(), arrays.front().rows(), file,
           arrays.back().rows());
  }
  auto isNeeded = [](const Column &column) { return !column.isOptional; };
  // One array for one column needs no name.
  RecordRequest renamed = request;
  if (files.size() == 1 && std::ranges::count_if(renamed.columns, isNeeded) == 1)
    std::ranges::find_if(renamed.columns, isNeeded)->flagged = headings.front() = "array";
  Binder binder(renamed, headings, /*hasOrder=*/false);
  Place place{std::make_shared<std::string>(files.front())};
  binder.expectComplete(place);
  while (++place.line <= arrays.front().rows())
    visit(
        binder.read(place, [&](size_t position) { return arrays[position].row(place.line - 1); }));
}

} // namespace weft::runtime
