# What `cmake --install` gives to `find_package(pumice)` and to pkg-config.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pumice)
install(TARGETS pumice EXPORT pumice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET pumice_shared)
  install(TARGETS pumice_shared EXPORT pumice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()
install(DIRECTORY include/pumice TYPE INCLUDE)
install(EXPORT pumice NAMESPACE pumice:: FILE pumice-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(pumice-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/pumice-config.cmake ${PROJECT_BINARY_DIR}/pumice-config-version.cmake
  DESTINATION ${package_folder})

# Its paths are relative, so that the installed tree can be moved.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
  BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE prefix_from_pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
  BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE include_from_prefix)
set(private_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES} ${CMAKE_DL_LIBS})
list(FILTER private_libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m|dl)$")
list(TRANSFORM private_libraries PREPEND -l)
list(JOIN private_libraries " " private_libraries)
string(APPEND private_libraries " -pthread")
configure_file(cmake/pumice.pc.in pumice.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pumice.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
