# The extension module of the Python package. pip builds it, through pyproject.toml.

# A Python without the GIL has no stable ABI, and then both variables are empty.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_VERSION)
  set(stable_abi USE_SABI ${SKBUILD_SABI_VERSION})
endif()
find_package(OpenMP REQUIRED COMPONENTS C)
# scikit-build-core searches the installed Python packages before the system's folders.
find_path(ROWPART_DLPACK_INCLUDE dlpack/dlpack.h PATH_SUFFIXES tvm_ffi/include REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
Python_add_library(_native MODULE WITH_SOABI ${stable_abi} ${sources})
rowpart_configure(_native)
set_target_properties(_native PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(_native SYSTEM PRIVATE ${ROWPART_DLPACK_INCLUDE})
target_link_libraries(_native PRIVATE rowpart::rowpart OpenMP::OpenMP_C)
if(ROWPART_HAS_CUDA)
  target_link_libraries(_native PRIVATE CUDA::cudart_static)
endif()
# Its copies of rowpart and the CUDA runtime must not mix with others in the process.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

install(TARGETS _native LIBRARY DESTINATION rowpart)
