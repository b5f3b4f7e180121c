weft_add_library(WeftLibrary Interface.cpp Model.cpp Tensors.cpp)
target_link_libraries(WeftLibrary PUBLIC WeftNative)
