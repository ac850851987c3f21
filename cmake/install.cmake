# What `cmake --install` gives to `find_package(pumice)`.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pumice)
install(TARGETS pumice EXPORT pumice INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/pumice TYPE INCLUDE)
install(EXPORT pumice NAMESPACE pumice:: FILE pumice-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(pumice-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/pumice-config.cmake ${PROJECT_BINARY_DIR}/pumice-config-version.cmake
  DESTINATION ${package_folder})
