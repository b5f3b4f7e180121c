weft_add_library(WeftTune
  Bases.cpp
  Child.cpp
  CostModel.cpp
  Log.cpp
  Proposer.cpp
  Runner.cpp
  Space.cpp
  TunedSchedule.cpp
  Tuner.cpp
  Workbench.cpp
  Workload.cpp)
weft_use_mlir(WeftTune)
target_link_libraries(WeftTune PUBLIC WeftBuild)
