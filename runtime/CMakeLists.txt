# A layer may include only the layers that it USES, and theirs. test/runtime/layers.test checks that.
function(weft_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;SOURCES")
  weft_add_library(${name} ${layer_SOURCES})
  target_link_libraries(${name} PUBLIC ${layer_USES})
  # So that the linker can drop what a program's part tables do not reach.
  target_compile_options(${name} PRIVATE -ffunction-sections -fdata-sections)
endfunction()

find_library(WEFT_PCRE2_LIBRARY libpcre2-8.a REQUIRED)
find_library(WEFT_UTF8PROC_LIBRARY libutf8proc.a REQUIRED)

weft_add_layer(WeftCore SOURCES
  Buffer.cpp
  DeviceMemory.cpp
  Engine.cpp
  Manifest.cpp
  session/Batch.cpp
  session/Mirror.cpp
  session/Options.cpp
  session/Outputs.cpp
  session/PagedRows.cpp
  session/Pages.cpp
  session/Predictions.cpp
  session/RunningCall.cpp
  session/Selection.cpp
  session/Session.cpp
  session/Sizes.cpp
  support/Companions.cpp
  support/Failure.cpp
  support/Files.cpp
  support/HeldFiles.cpp
  support/Json.cpp
  support/Machine.cpp
  support/Messages.cpp
  support/Output.cpp
  support/StoredType.cpp)
target_link_libraries(WeftCore PUBLIC
  fmt::fmt-header-only nlohmann_json::nlohmann_json ZLIB::ZLIB ${WEFT_UTF8PROC_LIBRARY})

weft_add_layer(WeftIo USES WeftCore SOURCES
  images/Image.cpp
  images/Jpeg.cpp
  images/Png.cpp
  images/Resize.cpp
  io/Base64.cpp
  io/JsonExamples.cpp
  io/JsonRecords.cpp
  io/Lines.cpp
  io/Npy.cpp
  io/Parquet.cpp
  io/TextFile.cpp
  io/TextReader.cpp
  pictures/Heatmaps.cpp
  pictures/LossCurve.cpp
  pictures/Svg.cpp
  weights/Base.cpp
  weights/CheckRecord.cpp
  weights/Finite.cpp
  weights/Lexicon.cpp
  weights/Narrow.cpp
  weights/Origin.cpp
  weights/OutputKinds.cpp
  weights/Safetensors.cpp
  weights/StoredTokenizer.cpp
  weights/Vocabulary.cpp
  weights/Weights.cpp)

# Their loops over pixels should be vectorised, and round alike on every CPU.
set_source_files_properties(images/Image.cpp images/Resize.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-ffp-contract=off" SKIP_PRECOMPILE_HEADERS ON)

# What a static program has in place of all that would open a library.
weft_add_layer(WeftStatic USES WeftIo SOURCES static/NoLoader.cpp)
target_sources(WeftStatic PRIVATE images/Jpeg.cpp images/Png.cpp)
target_compile_definitions(WeftStatic PRIVATE WEFT_STATIC)

weft_add_layer(WeftText USES WeftIo SOURCES
  tokens/AddedTokens.cpp
  tokens/CharacterMap.cpp
  tokens/ChatFormat.cpp
  tokens/Component.cpp
  tokens/JsonTokenizer.cpp
  tokens/Normalizer.cpp
  tokens/Pattern.cpp
  tokens/PieceModel.cpp
  tokens/PostProcessor.cpp
  tokens/PreTokenizer.cpp
  tokens/SentencePiece.cpp
  tokens/SentencePieceCutter.cpp
  tokens/SentencePieceFile.cpp
  tokens/SentencePieceLibrary.cpp
  tokens/SentencePieceTrainer.cpp
  tokens/Spelling.cpp
  tokens/Tokenizer.cpp
  tokens/TokenizerConfig.cpp
  tokens/UnigramCutter.cpp
  tokens/Units.cpp
  tokens/UnknownTexts.cpp
  tokens/WordCutter.cpp)
target_link_libraries(WeftText PUBLIC ${WEFT_PCRE2_LIBRARY})
if(WEFT_SANITIZE)
  # That check needs the type information of SentencePiece, which is not linked.
  set_source_files_properties(tokens/SentencePieceTrainer.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=vptr SKIP_PRECOMPILE_HEADERS ON)
endif()

weft_add_layer(WeftData USES WeftText SOURCES
  data/BareLines.cpp
  data/Cells.cpp
  data/ColumnSample.cpp
  data/Columns.cpp
  data/CommonOptions.cpp
  data/ConllColumns.cpp
  data/Conllu.cpp
  data/Corpus.cpp
  data/Dataset.cpp
  data/ExampleFile.cpp
  data/ExampleSpool.cpp
  data/LabelEncoder.cpp
  data/Placeholders.cpp
  data/SentenceEncoder.cpp
  data/SentenceReader.cpp
  data/SentenceSet.cpp
  data/Spans.cpp
  data/SpareCells.cpp
  data/Table.cpp
  data/TaggedFiles.cpp
  fields/Cell.cpp
  fields/Conversations.cpp
  fields/Expansion.cpp
  fields/FieldCodec.cpp
  fields/FieldSet.cpp
  fields/Images.cpp
  fields/Labels.cpp
  fields/Numbers.cpp
  fields/RecordSet.cpp
  fields/Texts.cpp
  fields/Words.cpp
  records/Binder.cpp
  records/Delimited.cpp
  records/Folders.cpp
  records/Keyed.cpp
  records/Sources.cpp
  stages/Layout.cpp
  stages/MaskPieces.cpp
  stages/MaskWords.cpp
  stages/Passages.cpp
  stages/RawText.cpp
  stages/RunningText.cpp
  stages/SamplePermutation.cpp
  stages/Sentences.cpp
  stages/Stages.cpp
  stages/StoredLabels.cpp
  stages/Stream.cpp
  stages/Text.cpp
  stages/TokenFacts.cpp
  supervised/Answers.cpp
  supervised/Choices.cpp
  supervised/PieceStage.cpp
  supervised/Questions.cpp
  supervised/Records.cpp
  supervised/Squad.cpp
  supervised/TaggedWords.cpp
  supervised/Words.cpp)

weft_add_layer(WeftTrain USES WeftData SOURCES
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
  train/Evaluation.cpp
  train/EventFile.cpp
  train/Metrics.cpp
  train/Progress.cpp
  train/Report.cpp
  train/RunFolder.cpp
  train/RunLog.cpp
  train/StandIns.cpp
  train/StateFiles.cpp
  train/Statistics.cpp
  train/Trainer.cpp)
# Its sums should be vectorised.
set_source_files_properties(parallel/Collectives.cpp PROPERTIES
  COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

weft_add_layer(WeftPredict USES WeftData SOURCES
  generate/Beams.cpp
  generate/Blanks.cpp
  generate/Chat.cpp
  generate/Continuation.cpp
  generate/Descriptions.cpp
  generate/Generator.cpp
  generate/Prompts.cpp
  generate/TextTask.cpp
  predict/Annotation.cpp
  predict/Annotator.cpp
  predict/AnswerWriter.cpp
  predict/Answers.cpp
  predict/Choices.cpp
  predict/Drawing.cpp
  predict/Fields.cpp
  predict/Input.cpp
  predict/PredictQueue.cpp
  predict/Predictor.cpp
  predict/Predictors.cpp
  predict/Questions.cpp
  predict/TaggedWords.cpp
  predict/TreebankWriter.cpp
  predict/WordSplitter.cpp)

weft_add_layer(WeftServe USES WeftPredict SOURCES
  serve/Access.cpp
  serve/Batcher.cpp
  serve/Body.cpp
  serve/CallRoutes.cpp
  serve/CompletionSchemas.cpp
  serve/Completions.cpp
  serve/Embeddings.cpp
  serve/Exchange.cpp
  serve/Generation.cpp
  serve/HttpServer.cpp
  serve/OpenApi.cpp
  serve/PredictRoutes.cpp
  serve/PrefixCache.cpp
  serve/Records.cpp
  serve/Schema.cpp
  serve/Server.cpp
  serve/Telemetry.cpp
  serve/TextRoutes.cpp
  serve/Worker.cpp)
# Only this file reads Boost.
set_source_files_properties(serve/HttpServer.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

weft_add_layer(WeftCommands USES WeftServe WeftTrain SOURCES
  commands/Bench.cpp
  commands/Call.cpp
  commands/CommandLine.cpp
  commands/Commands.cpp
  commands/Description.cpp
  commands/Eval.cpp
  commands/Fingerprint.cpp
  commands/HelpExamples.cpp
  commands/Info.cpp
  commands/Predict.cpp
  commands/Profile.cpp
  commands/Synthetic.cpp
  commands/Tokenize.cpp
  commands/Train.cpp)
# Optimising CLI11 takes half a minute and gains nothing.
set_source_files_properties(commands/CommandLine.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
# The runtime for AArch64 is a project of its own.
file(STRINGS ../CMakeLists.txt version REGEX "^project")
string(REGEX MATCH "[0-9][0-9.]+" version "${version}")
set_property(SOURCE commands/CommandLine.cpp PROPERTY COMPILE_DEFINITIONS WEFT_VERSION="${version}")

weft_add_layer(WeftProgram USES WeftCommands WeftNative SOURCES
  program/LinkedCommandLine.cpp program/Main.cpp)
# A library must not get `main` with the rest.
set_target_properties(WeftProgram PROPERTIES UNITY_BUILD OFF)

# The whole runtime, for the compiler and the tests. No compiled model links it.
weft_add_layer(WeftRuntime USES WeftCommands SOURCES catalogue/Catalogue.cpp)
target_link_options(WeftRuntime INTERFACE -ukLinkedStages)

target_precompile_headers(WeftCore PRIVATE <fmt/format.h> <nlohmann/json.hpp> <span>)
foreach(layer WeftIo WeftText WeftData WeftTrain WeftPredict WeftServe WeftCommands WeftRuntime)
  target_precompile_headers(${layer} REUSE_FROM WeftCore)
endforeach()
