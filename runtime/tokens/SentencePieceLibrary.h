#pragma once

namespace weft::runtime {

/// Must come before any call into SentencePiece. No program is linked with that library, since only
/// the weights tell whether it is needed.
void loadSentencePieceLibrary();

} // namespace weft::runtime
