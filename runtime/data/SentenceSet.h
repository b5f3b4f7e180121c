#pragma once

#include "runtime/data/SentenceEncoder.h"

namespace weft::runtime {

using SentenceReader = std::function<void(const DataOptions &, const SentenceVisitor &)>;

/// The sentences that `read` finds, in mapped temporary files. The first epoch has them in order,
/// and for training each later one is shuffled. An epoch's last batch may be short.
std::unique_ptr<Dataset> openSentences(const SentenceLayout &layout, const SentenceReader &read,
                                       const DataOptions &options);

} // namespace weft::runtime
