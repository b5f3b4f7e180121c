weft_add_tool(weft-opt Main.cpp)
weft_use_mlir(weft-opt)
