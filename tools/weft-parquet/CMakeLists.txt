weft_add_tool(weft-parquet Main.cpp)
target_include_directories(weft-parquet SYSTEM PRIVATE ${WEFT_ARROW_ROOT}/include)
target_link_libraries(weft-parquet PRIVATE nlohmann_json::nlohmann_json ${WEFT_ARROW_LIBRARIES})
add_dependencies(weft weft-parquet)
