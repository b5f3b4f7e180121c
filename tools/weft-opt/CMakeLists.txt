weft_add_tool(weft-opt Main.cpp)
weft_use_mlir(weft-opt)
target_link_libraries(weft-opt PRIVATE WeftInterpreterPasses WeftLinalg WeftLowering)
weft_host_plugins(weft-opt)
