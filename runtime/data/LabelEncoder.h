#pragma once

#include "runtime/data/Dataset.h"

namespace weft::runtime {

/// Whether the names of `dim` must come from the data. Refuses weights that should have had them.
bool mustLearn(const std::string &dim, const DataOptions &options);

/// Gives each label a code, and in the end each code a row of the labels' vocabulary.
class LabelEncoder {
public:
  struct Rules {
    /// Whether an example has one label, where others have one for each word.
    bool isOnePerExample = false;
    /// Whether rows mean what they do in other tools' checkpoints: learned labels are sorted, and
    /// data may spell a stored one by its row or in another case.
    bool rowsAreClasses = false;
  };

  /// Fills `labels` if `options` have no vocabulary for `dim`.
  LabelEncoder(Vocabulary &labels, std::string dim, const DataOptions &options, Rules rules);

  /// Negative for a label that the vocabulary lacks. Data for training may have none.
  int32_t encode(const std::string &label, const Place &place);
  /// Settles the rows, and says what was odd about the labels.
  void finish();
  /// A negative code stays as it is.
  int32_t rowOf(int32_t code) const { return code < 0 || rows.empty() ? code : rows[code]; }
  const std::string &unseenName(int32_t code) const { return unseen.name(-1 - code); }

private:
  struct Usage {
    Place first;
    int64_t count = 0;
  };

  std::optional<int32_t> findStored(const std::string &label, const Place &place);
  void noticeUnseen() const;
  void noticeLookalikes() const;
  void noticeStrays() const;
  void sortLabels();

  Vocabulary &labels;
  std::string dim;
  Rules rules;
  bool isTraining, learns;
  Vocabulary unseen;
  /// What `findStored` has found for labels that the vocabulary does not spell so.
  std::map<std::string, std::optional<int32_t>> respelled;
  /// By the codes that `encode` gave.
  std::map<int32_t, Usage> usages;
  /// Empty while each code is its own row.
  std::vector<int32_t> rows;
};

} // namespace weft::runtime
