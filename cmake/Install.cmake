# What an installation holds. `weft` finds it all from its own place, so the build folder has links
# in the same layout.

# A wheel has only this component. Development.cmake installs the other.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME Compiler)

function(weft_link_in_build source destination)
  cmake_path(GET destination PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${destination} SYMBOLIC)
endfunction()

function(weft_provide folder)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    cmake_path(GET source FILENAME name)
    weft_link_in_build(${source} ${folder}/${name})
    if(IS_DIRECTORY ${source})
      install(DIRECTORY ${source} DESTINATION ${folder})
    else()
      install(FILES ${source} DESTINATION ${folder})
    endif()
  endforeach()
endfunction()

weft_provide(share/weft
  cmake/packages.txt examples frontend/stdlib runtime/library/weft.h tools/weft/checkpoints.py
  tools/weft/chat_templates.py tools/weft/template tools/weft/transformers.json)
weft_provide(lib/weft ${WEFT_PCRE2_LIBRARY} ${WEFT_UTF8PROC_LIBRARY})

include(CMakePackageConfigHelpers)
write_basic_package_version_file(WeftConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
weft_provide(lib/cmake/Weft cmake/WeftConfig.cmake ${PROJECT_BINARY_DIR}/WeftConfigVersion.cmake)

# A wheel depends on these packages instead.
if(EXISTS ${PROJECT_SOURCE_DIR}/.deps/hub/python AND NOT SKBUILD)
  weft_provide(lib/weft .deps/hub/python)
endif()

# Only a checkout has these.
weft_link_in_build(${PROJECT_SOURCE_DIR}/.deps/venv lib/weft/venv)
weft_link_in_build(${PROJECT_SOURCE_DIR}/build/arm64/lib lib/weft/arm64)
weft_link_in_build(${PROJECT_SOURCE_DIR}/.deps/arm64 lib/weft/arm64-sysroot)

set_target_properties(weft PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/weft;${LLVM_LIBRARY_DIR}")
set_target_properties(weft-parquet PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/weft")
install(TARGETS weft weft-parquet)
install(TARGETS WeftCommands WeftCore WeftData WeftGpu WeftIo WeftLibrary WeftNative WeftOpenCl
                WeftPredict WeftProgram WeftText WeftTrain DESTINATION lib/weft)
if(TARGET WeftCuda)
  install(TARGETS WeftCuda DESTINATION lib/weft)
endif()
install(FILES ${WEFT_HALIDE_LIBRARY} ${WEFT_ARROW_LIBRARIES} DESTINATION lib/weft)
foreach(autoscheduler adams2019 li2018 mullapudi2016)
  install(FILES ${WEFT_HALIDE_ROOT}/lib64/libautoschedule_${autoscheduler}.so DESTINATION lib/weft)
endforeach()

install(FILES CHANGELOG.md LICENSE README.md DESTINATION share/doc/weft)
install(DIRECTORY docs DESTINATION share/doc/weft)
# The terms of others' code that the installed files contain.
install(FILES ${WEFT_HALIDE_ROOT}/../halide-21.0.0.dist-info/licenses/LICENSE.txt
        DESTINATION share/doc/weft/licenses RENAME halide)
install(DIRECTORY ${WEFT_ARROW_ROOT}/../pyarrow-27.0.0.dist-info/licenses/
        DESTINATION share/doc/weft/licenses/arrow)
foreach(package libcli11-dev libfmt-dev libpcre2-dev libutf8proc-dev nlohmann-json3-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright terms)
  install(FILES ${terms} DESTINATION share/doc/weft/licenses RENAME ${package})
endforeach()

# A wheel has the Python package already, with all of the above inside it.
if(NOT SKBUILD)
  install(DIRECTORY python/weft DESTINATION lib/python3/dist-packages PATTERN __pycache__ EXCLUDE)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Development.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Weft developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiles a model into a native program that trains and runs it")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
list(JOIN WEFT_RUN_PACKAGES ", " depends)
set(CPACK_DEBIAN_COMPILER_PACKAGE_NAME weft)
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS "${depends}, libdlpack-dev")
set(CPACK_DEBIAN_COMPILER_PACKAGE_RECOMMENDS python3-numpy)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME weft-dev)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "weft-opt, and the dialect's headers and libraries")
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS
  "weft (= ${PROJECT_VERSION}), libmlir-22-dev, llvm-22-dev, mlir-22-tools")
include(CPack)
