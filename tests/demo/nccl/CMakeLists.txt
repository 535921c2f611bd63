add_library(fake-nccl SHARED fake_nccl.c)
target_include_directories(fake-nccl SYSTEM PRIVATE ${ROWPART_NCCL_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
set_target_properties(fake-nccl PROPERTIES
  PREFIX "" OUTPUT_NAME libnccl SUFFIX .so.2
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fake-nccl)

add_executable(nccl-reduce-once reduce_once.c)
rowpart_configure(nccl-reduce-once)
target_link_libraries(nccl-reduce-once PRIVATE rowpart-demo)
set_target_properties(nccl-reduce-once PROPERTIES BUILD_RPATH $ORIGIN)  # for the MPI module

add_dependencies(rowpart-demo-tests fake-nccl nccl-reduce-once)
