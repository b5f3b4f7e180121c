weft_add_library(WeftTune
  Bases.cpp
  Space.cpp
  Workbench.cpp)
weft_use_mlir(WeftTune)
target_link_libraries(WeftTune PUBLIC WeftBuild)
