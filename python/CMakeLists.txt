find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python package needs nanobind. Run `${Python_EXECUTABLE} -m pip install "
    "nanobind`, or configure with -DPUMICE_BUILD_PYTHON=OFF.")
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
# The stable ABI applies to wheels for Python 3.12 and later.
nanobind_add_module(pumice_python STABLE_ABI NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(pumice_python PRIVATE pumice)
target_compile_definitions(pumice_python PRIVATE PUMICE_VERSION="${PROJECT_VERSION}")

# <build>/python holds an importable package: the module, beside links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/pumice)
set_target_properties(pumice_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS pumice/*.py pumice/*.pyi pumice/*.typed)
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC COPY_ON_ERROR)
endforeach()

# How torch.compile finds its back end there. pyproject.toml says the same for a wheel.
set(record ${CMAKE_CURRENT_BINARY_DIR}/pumice.dist-info)
file(WRITE ${record}/METADATA "Metadata-Version: 2.1\nName: pumice\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${record}/entry_points.txt "[torch_dynamo_backends]\npumice = pumice._torch:backend\n")

if(SKBUILD)
  install(TARGETS pumice_python LIBRARY DESTINATION pumice COMPONENT python)
  if(PUMICE_BUILD_TOOLS)
    install(TARGETS pumice_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  endif()
endif()
