weft_tablegen(WeftPassesGenerated Passes.td Passes.h.inc "-gen-pass-decls -name Prepare")

weft_add_library(WeftTransforms
  AddBackward.cpp
  AffineIndex.cpp
  Autodiff.cpp
  Batch.cpp
  ExpandJoin.cpp
  ExpandMemory.cpp
  ExpandRandom.cpp
  ExpandSoftmax.cpp
  ExpandTwoStream.cpp
  MeanField/DeriveMessages.cpp
  MeanField/Distances.cpp
  MeanField/Independence.cpp
  MeanField/IndexForms.cpp
  MeanField/Notation.cpp
  MeanField/Pieces.cpp
  MeanField/PrintUpdates.cpp
  MeanField/Scores.cpp
  MeanField/Substitution.cpp
  NominalSizes.cpp
  OrderContractions.cpp
  OutlineAttention.cpp
  Passes.cpp
  ProductTree.cpp
  ReverseSweep.cpp
  Rewriting.cpp
  Rules.cpp
  ScalarFolding.cpp
  ScalarGradient.cpp
  ScatterToGather.cpp
  Simplify.cpp
  SliceBeforeContract.cpp
  Stages.cpp
  TensorBuilder.cpp)
add_dependencies(WeftTransforms WeftPassesGenerated)
weft_use_mlir(WeftTransforms)
