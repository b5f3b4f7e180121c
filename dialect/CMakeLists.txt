add_subdirectory(IR)
add_subdirectory(Manifest)
add_subdirectory(Transforms)
add_subdirectory(Interpreter)
