find_package(OpenMP REQUIRED COMPONENTS C)

add_library(rowpart)
add_library(rowpart::rowpart ALIAS rowpart)
rowpart_add_folders(rowpart common common/select tree tree/grow tree/partitioner tree/rank)
rowpart_configure(rowpart)
set_target_properties(rowpart PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
target_include_directories(rowpart PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(rowpart PRIVATE OpenMP::OpenMP_C m)
if(ROWPART_HAS_CUDA)
  # The C++ runtime is named because a parent project in plain C would not link it.
  target_link_libraries(rowpart PRIVATE CUDA::cudart_static stdc++)
endif()
