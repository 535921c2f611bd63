find_package(OpenMP REQUIRED COMPONENTS C)

# Point these three at static archives for a binary that runs without the shared libraries.
find_library(ROWPART_JSON_C_LIBRARY json-c DOC "json-c, from libjson-c-dev" REQUIRED)
find_library(ROWPART_CSV_LIBRARY csv DOC "libcsv, from libcsv-dev" REQUIRED)
find_library(ROWPART_ZLIB_LIBRARY z DOC "zlib, from zlib1g-dev" REQUIRED)
find_path(ROWPART_ZLIB_INCLUDE zlib.h REQUIRED)
find_path(ROWPART_JSON_C_INCLUDE json-c/json.h REQUIRED)
find_path(ROWPART_CSV_INCLUDE csv.h REQUIRED)
find_path(ROWPART_FAST_FLOAT_INCLUDE fast_float/fast_float.h REQUIRED)

# All but main(), so that the tests can reach it.
add_library(rowpart-demo STATIC)
rowpart_add_folders(rowpart-demo support ranks input kernels device model boosting cli)
rowpart_configure(rowpart-demo)
target_compile_definitions(rowpart-demo PUBLIC _XOPEN_SOURCE=700)
# Lets the loops over rows compute both sides of a choice, as vectors must. No result changes.
target_compile_options(rowpart-demo PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-trapping-math>)
target_include_directories(rowpart-demo PUBLIC .)
target_include_directories(rowpart-demo SYSTEM
  PUBLIC ${ROWPART_JSON_C_INCLUDE}
  PRIVATE ${ROWPART_CSV_INCLUDE} ${ROWPART_FAST_FLOAT_INCLUDE} ${ROWPART_ZLIB_INCLUDE})
target_link_libraries(rowpart-demo
  PUBLIC rowpart ${ROWPART_JSON_C_LIBRARY}
  PRIVATE ${ROWPART_CSV_LIBRARY} ${ROWPART_ZLIB_LIBRARY} OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
if(ROWPART_HAS_CUDA)
  target_link_libraries(rowpart-demo PRIVATE CUDA::cudart_static)
endif()

add_executable(rowpart-gbdt main.c)
rowpart_configure(rowpart-gbdt)
target_link_libraries(rowpart-gbdt PRIVATE rowpart-demo)

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_subdirectory(mpi)
endif()
# NCCL is loaded when it is needed, so only its header is used here.
if(MPI_C_FOUND AND ROWPART_HAS_CUDA)
  find_path(ROWPART_NCCL_INCLUDE nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(MPI_C_FOUND AND ROWPART_HAS_CUDA AND ROWPART_NCCL_INCLUDE)
  find_package(Threads REQUIRED)
  target_link_libraries(rowpart-demo PRIVATE Threads::Threads)
  target_include_directories(rowpart-demo SYSTEM PRIVATE ${ROWPART_NCCL_INCLUDE})
  set_source_files_properties(ranks/reducer.c ranks/nccl_reducer.c
    PROPERTIES COMPILE_DEFINITIONS ROWPART_HAS_NCCL=1)
endif()
