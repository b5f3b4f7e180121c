#pragma once

#include "runtime/data/Conllu.h"
#include "runtime/data/SentenceSet.h"
#include "runtime/stages/Stages.h"

namespace weft::runtime {

/// What a stage that reads sentences was asked for.
struct SentenceStage {
  SentenceLayout layout;
  SentenceReader read;
  /// Where CoNLL-U has the labels of the words.
  ConlluSentence::Column column = ConlluSentence::Misc;
};

SentenceStage sentenceStageOf(const Manifest &manifest, const Stage &stage);

/// The column of CoNLL-U that a stage's argument `column` names.
ConlluSentence::Column columnArgument(const Stage &stage);

} // namespace weft::runtime
