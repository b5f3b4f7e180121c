add_subdirectory(IR)
add_subdirectory(Manifest)
