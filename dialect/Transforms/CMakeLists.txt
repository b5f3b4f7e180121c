weft_tablegen(WeftPassesGenerated Passes.td Passes.h.inc "-gen-pass-decls -name Prepare")

weft_add_library(WeftTransforms
  AddBackward.cpp
  AffineIndex.cpp
  Autodiff.cpp
  Batch.cpp
  Expand.cpp
  ExpandGrad.cpp
  ExpandMemory.cpp
  HoistSubsets.cpp
  InexactFolds.cpp
  Loops/AllSteps.cpp
  Loops/ChunkLoops.cpp
  Loops/HoistFromLoops.cpp
  MeanField/DeriveMessages.cpp
  MeanField/Distances.cpp
  MeanField/Independence.cpp
  MeanField/IndexForms.cpp
  MeanField/Notation.cpp
  MeanField/Pieces.cpp
  MeanField/PrintUpdates.cpp
  MeanField/Scores.cpp
  MeanField/Substitution.cpp
  MergeMaps.cpp
  NominalSizes.cpp
  OneQuery.cpp
  OrderContractions.cpp
  OutlineAttention.cpp
  Passes.cpp
  ProductTree.cpp
  Rules.cpp
  ScatterToGather.cpp
  Simplify.cpp
  SliceBeforeContract.cpp
  SplitDecoding.cpp)
add_dependencies(WeftTransforms WeftPassesGenerated)
weft_use_mlir(WeftTransforms)
