add_subdirectory(weft-opt)
