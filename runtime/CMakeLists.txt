find_library(WEFT_PCRE2_LIBRARY libpcre2-8.a REQUIRED)
find_library(WEFT_UTF8PROC_LIBRARY libutf8proc.a REQUIRED)
find_library(WEFT_SENTENCEPIECE_LIBRARY sentencepiece REQUIRED)
find_library(WEFT_SENTENCEPIECE_TRAIN_LIBRARY sentencepiece_train REQUIRED)

weft_add_library(WeftRuntime
  Buffer.cpp
  DeviceMemory.cpp
  Engine.cpp
  Failure.cpp
  Manifest.cpp
  commands/Bench.cpp
  commands/Call.cpp
  commands/CommandLine.cpp
  commands/Commands.cpp
  commands/Description.cpp
  commands/Eval.cpp
  commands/Evaluation.cpp
  commands/Fingerprint.cpp
  commands/HelpExamples.cpp
  commands/Info.cpp
  commands/Metrics.cpp
  commands/Predict.cpp
  commands/Profile.cpp
  commands/Progress.cpp
  commands/Report.cpp
  commands/StandIns.cpp
  commands/TaskOptions.cpp
  commands/Tokenize.cpp
  commands/Train.cpp
  data/BareLines.cpp
  data/Cells.cpp
  data/ColumnSample.cpp
  data/Columns.cpp
  data/ConllColumns.cpp
  data/Conllu.cpp
  data/Corpus.cpp
  data/Dataset.cpp
  data/ExampleFile.cpp
  data/ExampleSpool.cpp
  data/JsonExamples.cpp
  data/JsonRecords.cpp
  data/LabelEncoder.cpp
  data/Lines.cpp
  data/Placeholders.cpp
  data/SentenceEncoder.cpp
  data/SentenceReader.cpp
  data/SentenceSet.cpp
  data/Spans.cpp
  data/SpareCells.cpp
  data/Synthetic.cpp
  data/Table.cpp
  data/TaggedFiles.cpp
  data/TextFile.cpp
  data/TextReader.cpp
  data/Vocabulary.cpp
  generate/Blanks.cpp
  generate/Descriptions.cpp
  generate/Prompts.cpp
  generate/TextTask.cpp
  parallel/Agreement.cpp
  parallel/Collectives.cpp
  parallel/GradientPass.cpp
  parallel/GradientSums.cpp
  parallel/Handshake.cpp
  parallel/Launcher.cpp
  parallel/Mesh.cpp
  parallel/ProcessManager.cpp
  parallel/Ranks.cpp
  parallel/RendezvousFile.cpp
  parallel/Secret.cpp
  parallel/Slices.cpp
  parallel/Socket.cpp
  parallel/Watchdog.cpp
  pictures/Heatmaps.cpp
  pictures/LossCurve.cpp
  pictures/Svg.cpp
  predict/Annotation.cpp
  predict/Annotator.cpp
  predict/Drawing.cpp
  predict/Input.cpp
  predict/Predictor.cpp
  predict/WordSplitter.cpp
  session/Batch.cpp
  session/Mirror.cpp
  session/Outputs.cpp
  session/Session.cpp
  session/Sizes.cpp
  session/Turns.cpp
  stages/MaskPieces.cpp
  stages/MaskWords.cpp
  stages/Passages.cpp
  stages/RunningText.cpp
  stages/SamplePermutation.cpp
  stages/Sentences.cpp
  stages/Stages.cpp
  stages/Stream.cpp
  stages/Text.cpp
  supervised/Answers.cpp
  supervised/Choices.cpp
  supervised/Layout.cpp
  supervised/PieceStage.cpp
  supervised/PredictQueue.cpp
  supervised/Questions.cpp
  supervised/Records.cpp
  supervised/Squad.cpp
  supervised/Statistics.cpp
  supervised/Tables.cpp
  supervised/TaggedWords.cpp
  supervised/Words.cpp
  support/Files.cpp
  support/Json.cpp
  support/Machine.cpp
  support/Messages.cpp
  support/Output.cpp
  tokens/AddedTokens.cpp
  tokens/CharacterMap.cpp
  tokens/Component.cpp
  tokens/JsonTokenizer.cpp
  tokens/Normalizer.cpp
  tokens/Pattern.cpp
  tokens/PieceModel.cpp
  tokens/PostProcessor.cpp
  tokens/SentencePiece.cpp
  tokens/Tokenizer.cpp
  tokens/TokenizerConfig.cpp
  tokens/UnigramCutter.cpp
  tokens/Units.cpp
  tokens/UnknownTexts.cpp
  tokens/WordCutter.cpp
  weights/CheckRecord.cpp
  weights/EventFile.cpp
  weights/Finite.cpp
  weights/Lexicon.cpp
  weights/Origin.cpp
  weights/OutputKinds.cpp
  weights/RunFolder.cpp
  weights/RunLog.cpp
  weights/Safetensors.cpp
  weights/StateFiles.cpp
  weights/Weights.cpp)
target_precompile_headers(WeftRuntime PRIVATE <fmt/format.h> <nlohmann/json.hpp> <span>)
# Optimising CLI11 takes half a minute and gains nothing.
set_source_files_properties(commands/CommandLine.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
# Its sums should be vectorised.
set_source_files_properties(parallel/Collectives.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(WeftRuntime PUBLIC
  fmt::fmt-header-only nlohmann_json::nlohmann_json ZLIB::ZLIB ${WEFT_UTF8PROC_LIBRARY}
  ${WEFT_PCRE2_LIBRARY} ${WEFT_SENTENCEPIECE_TRAIN_LIBRARY} ${WEFT_SENTENCEPIECE_LIBRARY})
