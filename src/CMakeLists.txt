find_package(OpenMP REQUIRED COMPONENTS C)

# Compiled once, for both libraries.
add_library(rowpart-objects OBJECT)
rowpart_add_folders(rowpart-objects
  common/runtime common/cpu common/cuda common/array common/scan
  common/select common/select/topk common/select/kth common/select/sort
  tree/data tree/binning tree/partitioner tree/bootstrap tree/scale tree/histogram tree/rank
  tree/criterion tree/predict tree/quantile tree/grow)
rowpart_configure(rowpart-objects)
set_target_properties(rowpart-objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
target_include_directories(rowpart-objects PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(rowpart-objects PRIVATE OpenMP::OpenMP_C)

# By name, so that CMake and pkg-config users get the same, whichever languages they enable.
set(system_libraries m)
if(ROWPART_HAS_CUDA)
  list(APPEND system_libraries stdc++ dl rt)
endif()
if(ROWPART_NVTX)
  find_path(ROWPART_NVTX_INCLUDE nvtx3/nvToolsExt.h REQUIRED
            HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda
            PATH_SUFFIXES include)
  rowpart_add_folders(rowpart-objects common/runtime/nvtx)
  target_include_directories(rowpart-objects SYSTEM PRIVATE ${ROWPART_NVTX_INCLUDE})
  list(APPEND system_libraries dl)
endif()
target_compile_definitions(rowpart-objects PRIVATE ROWPART_NVTX=$<BOOL:${ROWPART_NVTX}>)
list(REMOVE_DUPLICATES system_libraries)
set(ROWPART_SYSTEM_LIBRARIES ${OpenMP_C_LIB_NAMES} ${system_libraries} PARENT_SCOPE)

function(rowpart_add_library target type name)
  add_library(${target} ${type} $<TARGET_OBJECTS:rowpart-objects>)
  add_library(rowpart::${name} ALIAS ${target})
  rowpart_configure(${target})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME rowpart EXPORT_NAME ${name})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  if(ROWPART_HAS_CUDA)
    target_link_libraries(${target} PRIVATE CUDA::cudart_static)
  endif()
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:OpenMP::OpenMP_C>
                        "$<INSTALL_INTERFACE:${OpenMP_C_LIB_NAMES}>" ${system_libraries})
endfunction()

# The project's own programs link this one, so that they can be copied anywhere.
rowpart_add_library(rowpart STATIC static)

rowpart_add_library(rowpart-shared SHARED shared)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(rowpart-shared PRIVATE -Wl,--version-script=${exports})
set_target_properties(rowpart-shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})

if(BUILD_SHARED_LIBS)
  add_library(rowpart::rowpart ALIAS rowpart-shared)
else()
  add_library(rowpart::rowpart ALIAS rowpart)
endif()
