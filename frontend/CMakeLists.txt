weft_add_library(WeftFrontend
  Diagnostics.cpp Frontend.cpp ScheduleFile.cpp Listing.cpp Source.cpp
  check/Calls.cpp check/CheckpointBlock.cpp check/Compilation.cpp check/Declarations.cpp
  check/Expressions.cpp check/Fields.cpp check/Loop.cpp check/Modules.cpp
  check/Program.cpp check/Settings.cpp check/Sizes.cpp check/Statements.cpp check/Tasks.cpp
  emit/Adaptation.cpp emit/Basis.cpp emit/Batch.cpp emit/Derivatives.cpp emit/FactorTable.cpp
  emit/Inference.cpp emit/Loops.cpp
  emit/Bounds.cpp emit/Context.cpp emit/Dimensions.cpp emit/Elementwise.cpp emit/Emitter.cpp
  emit/Field.cpp emit/Recipe.cpp emit/Subsets.cpp emit/Lists.cpp emit/Metrics.cpp
  emit/Reductions.cpp emit/Sequences.cpp emit/Shapes.cpp emit/Training.cpp emit/Value.cpp
  fingerprint/Computations.cpp fingerprint/Digester.cpp fingerprint/Expressions.cpp
  fingerprint/Statements.cpp
  syntax/ExpressionParser.cpp syntax/Lexer.cpp syntax/NameCheck.cpp syntax/NameWalk.cpp
  syntax/Parser.cpp)
weft_use_mlir(WeftFrontend)
target_link_libraries(WeftFrontend PUBLIC WeftTransforms)
