# Adds the updater to XGBoost's own CMake project, which includes this file from its project() call.

function(rowpart_join_xgboost)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(sources ${here}/bins.cc ${here}/copy_tree.cc ${here}/updater.cc)
  target_sources(objxgboost PRIVATE ${sources})
  set_source_files_properties(${sources} TARGET_DIRECTORY objxgboost PROPERTIES
    INCLUDE_DIRECTORIES "${rowpart_SOURCE_DIR}/include;${xgboost_SOURCE_DIR}/src")
  if(USE_CUDA)
    set_source_files_properties(${here}/bins.cc ${here}/updater.cc TARGET_DIRECTORY objxgboost
      PROPERTIES LANGUAGE CUDA)
  endif()
  # For a unity build, which is three times as quick: these files' private names clash.
  file(GLOB metrics ${xgboost_SOURCE_DIR}/src/metric/*.cc)
  set_source_files_properties(${metrics} ${sources} TARGET_DIRECTORY objxgboost PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(xgboost PRIVATE rowpart::static)
  # Another copy of rowpart may be loaded in the same process.
  target_link_options(xgboost PRIVATE LINKER:--exclude-libs,librowpart.a)
endfunction()

block()
  set(ROWPART_CUDA OFF)
  if(USE_CUDA)
    set(ROWPART_CUDA ON)
  endif()
  set(CMAKE_UNITY_BUILD OFF)
  add_subdirectory(${CMAKE_CURRENT_LIST_DIR}/../.. rowpart EXCLUDE_FROM_ALL)
endblock()

# XGBoost's targets do not exist yet.
cmake_language(DEFER CALL rowpart_join_xgboost)
