weft_add_library(WeftReport
  Charts.cpp
  Markup.cpp
  Measurement.cpp
  Page.cpp
  Tables.cpp)
weft_use_mlir(WeftReport)
target_link_libraries(WeftReport PUBLIC WeftLowering)
