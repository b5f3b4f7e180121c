weft_add_layer(WeftLibrary USES WeftProgram SOURCES Interface.cpp Model.cpp Tensors.cpp)
