# The component Development: what it takes to write passes and tools outside this tree.

add_library(WeftPlugin INTERFACE)
target_include_directories(WeftPlugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(WeftPlugin INTERFACE WeftMLIR)
target_compile_features(WeftMLIR INTERFACE cxx_std_20)

set(exported ${WEFT_DIALECT_LIBRARIES} WeftMLIR WeftPlugin)
foreach(library IN LISTS exported)
  string(REGEX REPLACE "^Weft" "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
endforeach()
set_target_properties(weft-opt PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(TARGETS ${exported} weft-opt EXPORT WeftTargets
  RUNTIME COMPONENT Development
  ARCHIVE DESTINATION lib/weft COMPONENT Development
  INCLUDES DESTINATION include/weft)
install(EXPORT WeftTargets NAMESPACE Weft:: DESTINATION lib/cmake/Weft COMPONENT Development)
export(EXPORT WeftTargets NAMESPACE Weft:: FILE lib/cmake/Weft/WeftTargets.cmake)

# The interpreter is an engine of the runtime, whose headers are not installed. The dialect shares one.
install(DIRECTORY dialect ${PROJECT_BINARY_DIR}/generated/dialect
  DESTINATION include/weft COMPONENT Development
  FILES_MATCHING PATTERN *.h PATTERN *.h.inc PATTERN *.td PATTERN Interpreter EXCLUDE)
install(FILES runtime/support/StoredType.h
  DESTINATION include/weft/runtime/support COMPONENT Development)

set(script ${PROJECT_BINARY_DIR}/lib/cmake/Weft/WeftDevelopment.cmake)
configure_file(cmake/WeftDevelopment.cmake.in ${script} @ONLY)
install(FILES ${script} DESTINATION lib/cmake/Weft COMPONENT Development)
