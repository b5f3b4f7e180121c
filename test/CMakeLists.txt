find_package(GTest QUIET)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_custom_target(check-weft
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR}
  USES_TERMINAL)

# The tests run every program under tools/.
get_property(folders DIRECTORY ${PROJECT_SOURCE_DIR}/tools PROPERTY SUBDIRECTORIES)
foreach(folder IN LISTS folders)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  add_dependencies(check-weft ${targets})
endforeach()

add_library(weft-count-allocations MODULE models/CountAllocations.cpp)
weft_configure_target(weft-count-allocations)

# With the precompiled header this is quick. test_plugin.py builds it against an installation.
add_library(weft-example-plugin MODULE ${PROJECT_SOURCE_DIR}/examples/pass-plugin/HardTanh.cpp)
weft_configure_target(weft-example-plugin)
target_link_libraries(weft-example-plugin PRIVATE WeftPlugin)
target_precompile_headers(weft-example-plugin REUSE_FROM WeftIR)
add_dependencies(check-weft weft-example-plugin)

add_subdirectory(cuda)
add_subdirectory(fuzz)

if(GTest_FOUND)
  weft_add_tool(weft-engine-tests dialect/Interpreter/EngineTest.cpp)
  weft_use_mlir(weft-engine-tests)
  target_link_libraries(weft-engine-tests PRIVATE WeftInterpreter GTest::gtest_main)
  add_dependencies(check-weft weft-engine-tests)
  add_subdirectory(runtime)
endif()
