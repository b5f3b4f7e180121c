#pragma once

#include "runtime/tokens/PieceModel.h"

namespace weft::runtime {

/// Those of a tokenizer that Weft trains, in the order of their ids. SentencePiece itself defines
/// the first three.
inline constexpr std::array<std::string_view, 9> kSpecialPieces = {
    "<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>"};

/// `cleanup` and `tokens` are the contents of the files that are stored beside the model.
std::unique_ptr<PieceModel> readSentencePiece(std::string_view model, const Json &cleanup,
                                              const Json &tokens, const std::string &name);

/// Learns at most `pieces` tokens from a sample of `lines`, which each end in a line feed.
std::shared_ptr<const Tokenizer> learnPieces(std::string_view lines, const std::string &name,
                                             int64_t pieces, uint64_t seed);

} // namespace weft::runtime
