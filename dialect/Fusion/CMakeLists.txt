weft_tablegen(WeftFusionGenerated Passes.td Passes.h.inc "-gen-pass-decls -name Fusion")

weft_add_library(WeftFusion
  BoundKeys.cpp ChooseLayouts.cpp CopyResults.cpp Fuse.cpp Grouping.cpp Hints.cpp Hoist.cpp
  KeyWindow.cpp MaskBlocks.cpp Narrow.cpp Pack.cpp PadWindows.cpp Remarks.cpp RowGroups.cpp
  Shapes.cpp ShareTables.cpp SkipRows.cpp)
add_dependencies(WeftFusion WeftFusionGenerated)
weft_use_mlir(WeftFusion)
target_link_libraries(WeftFusion PUBLIC WeftTransforms)
