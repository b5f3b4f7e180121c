weft_add_layer(WeftNative USES WeftCore SOURCES
  Arena.cpp Footprint.cpp Grid.cpp Listing.cpp LoopStack.cpp Loops.cpp NanFinder.cpp
  NativeEngine.cpp OpenNative.cpp PlanEngine.cpp Program.cpp Roofline.cpp Scratch.cpp
  SparseGradients.cpp ThreadPool.cpp Variants.cpp)
# A library and a GPU's program each take only some of these.
set_target_properties(WeftNative PROPERTIES UNITY_BUILD OFF)
set_source_files_properties(Footprint.cpp Listing.cpp Roofline.cpp PROPERTIES COMPILE_OPTIONS -O3)
# Only for the layout of halide_buffer_t.
target_include_directories(WeftNative SYSTEM PRIVATE ${WEFT_HALIDE_ROOT}/include)
target_link_libraries(WeftNative PUBLIC Threads::Threads)
