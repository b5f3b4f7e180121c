weft_add_tool(weft-peak Peak.cpp)
target_compile_options(weft-peak PRIVATE -O3)
target_link_libraries(weft-peak PRIVATE CLI11::CLI11 fmt::fmt Threads::Threads)
