#pragma once

#include "runtime/data/LabelEncoder.h"

namespace weft::runtime {

/// The labels of a stage's dimension `argument` that came with the weights, or null. Those of a
/// head that came without names are their numbers.
std::shared_ptr<const Vocabulary> storedLabels(const Manifest &manifest, const Stage &stage,
                                               const std::string &argument,
                                               const DataOptions &options);

/// One that uses those, or else learns the labels. Either way they are then in `all`.
std::shared_ptr<LabelEncoder> makeLabelEncoder(const Manifest &manifest, const Stage &stage,
                                               const std::string &argument, DataOptions options,
                                               const std::shared_ptr<Vocabularies> &all,
                                               bool isOnePerExample);

} // namespace weft::runtime
