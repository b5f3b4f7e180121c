weft_add_library(WeftEditor
  format/Format.cpp format/Layout.cpp format/Lines.cpp
  lsp/Analysis.cpp lsp/Findings.cpp lsp/Hover.cpp lsp/Positions.cpp lsp/Problems.cpp
  lsp/Server.cpp lsp/Symbol.cpp)
weft_use_mlir(WeftEditor)
target_link_libraries(WeftEditor PUBLIC WeftFrontend)
