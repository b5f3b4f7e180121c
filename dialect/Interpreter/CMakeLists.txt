weft_add_library(WeftInterpreter Interpreter.cpp InterpreterEngine.cpp)
weft_use_mlir(WeftInterpreter)
target_link_libraries(WeftInterpreter PUBLIC WeftCore WeftManifest)

weft_tablegen(WeftInterpreterPassesGenerated Passes.td
  Passes.h.inc "-gen-pass-decls -name Interpreter")

weft_add_library(WeftInterpreterPasses Passes.cpp Scenario.cpp)
add_dependencies(WeftInterpreterPasses WeftInterpreterPassesGenerated)
weft_use_mlir(WeftInterpreterPasses)
target_link_libraries(WeftInterpreterPasses PUBLIC WeftInterpreter)
