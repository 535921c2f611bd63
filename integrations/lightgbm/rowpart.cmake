# Adds rowpart to LightGBM's own CMake project, which includes this file from its project() call.

option(ROWPART_BENCHMARK "Build in LightGBM's partitioner too, and time both" OFF)

if(USE_GPU OR USE_CUDA OR USE_ROCM)
  message(FATAL_ERROR "LightGBM over rowpart is for the CPU only")
endif()

block()
  set(ROWPART_CUDA OFF)
  set(CMAKE_UNITY_BUILD OFF)
  add_subdirectory(${CMAKE_CURRENT_LIST_DIR}/../.. rowpart EXCLUDE_FROM_ALL)
endblock()

function(rowpart_join_lightgbm)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  target_sources(_lightgbm PRIVATE ${here}/partition.cc ${here}/sparse_column.cc)
  # It reads arrays that LightGBM keeps private, and we change none of LightGBM's files.
  set_source_files_properties(${here}/sparse_column.cc PROPERTIES
    COMPILE_OPTIONS -fno-access-control)
  target_include_directories(_lightgbm PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(_lightgbm PRIVATE rowpart::static)
  # Another copy of rowpart may be loaded in the same process.
  target_link_options(_lightgbm PRIVATE LINKER:--exclude-libs,librowpart.a)

  set(folders ${here} ${rowpart_SOURCE_DIR}/include)
  if(ROWPART_BENCHMARK)
    list(PREPEND folders ${here}/benchmark ${PROJECT_SOURCE_DIR}/src/treelearner)
  endif()
  target_include_directories(lightgbm_objs PRIVATE ${folders})
  target_include_directories(lightgbm_capi_objs PRIVATE ${folders})
endfunction()

# LightGBM's targets do not exist yet.
cmake_language(DEFER CALL rowpart_join_lightgbm)
