# Names the system packages that are missing, and sets WEFT_RUN_PACKAGES.
file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/packages.txt lines REGEX "^[a-z]")
set(missing)
foreach(line IN LISTS lines)
  separate_arguments(line)
  list(POP_FRONT line when package file)
  if(when STREQUAL run)
    list(APPEND WEFT_RUN_PACKAGES ${package})
  endif()
  if(NOT EXISTS ${file})
    string(APPEND missing " ${package}")
  endif()
endforeach()
if(missing)
  message(FATAL_ERROR
    "Weft needs Debian 12 packages that are missing. With bookworm-security among apt's sources, "
    "this installs them:\n sudo apt-get install${missing}")
endif()
