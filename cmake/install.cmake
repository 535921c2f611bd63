# The installed tree. Nothing in it names the prefix, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/rowpart)

install(DIRECTORY include/rowpart TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/rowpart RENAME copyright)
if(ROWPART_BUILD_DEMO)
  install(TARGETS rowpart-gbdt)
endif()
if(TARGET rowpart-gbdt-mpi)
  install(TARGETS rowpart-gbdt-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/rowpart)
endif()

# Exported apart, because only the static library needs the CUDA toolkit.
install(TARGETS rowpart-shared EXPORT rowpart-shared INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS rowpart EXPORT rowpart-static INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT rowpart-shared NAMESPACE rowpart:: FILE shared.cmake DESTINATION ${cmake_folder})
install(EXPORT rowpart-static NAMESPACE rowpart:: FILE static.cmake DESTINATION ${cmake_folder})

configure_file(cmake/rowpart-config.cmake.in cmake/rowpart-config.cmake @ONLY)
write_basic_package_version_file(cmake/rowpart-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cmake/rowpart-config.cmake
              ${PROJECT_BINARY_DIR}/cmake/rowpart-config-version.cmake
        DESTINATION ${cmake_folder})

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM ROWPART_SYSTEM_LIBRARIES PREPEND -l OUTPUT_VARIABLE pc_private)
if(ROWPART_HAS_CUDA)
  set(pc_cuda "cudalibdir=${CUDAToolkit_LIBRARY_DIR}")
  list(PREPEND pc_private [[-L${cudalibdir}]] -lcudart_static)
endif()
list(JOIN pc_private " " pc_private)
configure_file(cmake/rowpart.pc.in cmake/rowpart.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cmake/rowpart.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
