add_subdirectory(weft-opt)
add_subdirectory(weft)
