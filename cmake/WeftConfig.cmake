# find_package(Weft) gives the compiler as Weft::weft, and weft_add_model(). See docs/guide/c.md.
# The component Development adds the dialect, and weft_add_pass_plugin().
# See docs/guide/extending.md.

get_filename_component(_weft_compiler "${CMAKE_CURRENT_LIST_DIR}/../../../bin/weft" ABSOLUTE)
if(NOT TARGET Weft::weft)
  add_executable(Weft::weft IMPORTED GLOBAL)
  set_target_properties(Weft::weft PROPERTIES IMPORTED_LOCATION "${_weft_compiler}")
endif()
unset(_weft_compiler)

foreach(_weft_component IN LISTS Weft_FIND_COMPONENTS)
  set(Weft_${_weft_component}_FOUND FALSE)
  if(_weft_component STREQUAL Development)
    include("${CMAKE_CURRENT_LIST_DIR}/WeftDevelopment.cmake" OPTIONAL)
  endif()
  if(Weft_FIND_REQUIRED_${_weft_component} AND NOT Weft_${_weft_component}_FOUND)
    set(Weft_FOUND FALSE)
    set(Weft_NOT_FOUND_MESSAGE "This Weft has no component ${_weft_component}. The one component, \
Development, comes with 'cmake --install' and in the package weft-dev, but not in a wheel.")
  endif()
endforeach()

# weft_add_model(<name> <file> [SHARED] [DEPENDS <file>...] [OPTIONS <flag>...])
function(weft_add_model name source)
  cmake_parse_arguments(PARSE_ARGV 2 model SHARED "" "DEPENDS;OPTIONS")
  if(model_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "weft_add_model: put OPTIONS before ${model_UNPARSED_ARGUMENTS}")
  endif()
  find_path(WEFT_DLPACK_HEADERS dlpack/dlpack.h)
  if(NOT WEFT_DLPACK_HEADERS)
    message(FATAL_ERROR "A model's header needs DLPack's: sudo apt-get install libdlpack-dev")
  endif()

  set(kind STATIC)
  if(model_SHARED)
    set(kind SHARED)
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.model")
  set(library "${folder}/lib${name}${CMAKE_${kind}_LIBRARY_SUFFIX}")
  string(MAKE_C_IDENTIFIER ${name} header)
  get_filename_component(source "${source}" ABSOLUTE)
  file(MAKE_DIRECTORY "${folder}")
  add_custom_command(OUTPUT "${library}" "${folder}/${header}.h"
    COMMAND Weft::weft build "${source}" --library -o "${library}" ${model_OPTIONS}
    DEPENDS Weft::weft "${source}" ${model_DEPENDS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${name}"
    VERBATIM)
  add_custom_target(${name}-compile DEPENDS "${library}")

  add_library(${name} ${kind} IMPORTED GLOBAL)
  add_dependencies(${name} ${name}-compile)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${library}")
  target_include_directories(${name} INTERFACE "${folder}" "${WEFT_DLPACK_HEADERS}")
  if(NOT model_SHARED)
    target_link_libraries(${name} INTERFACE -l:libz.so.1 stdc++ m)
  endif()
endfunction()
