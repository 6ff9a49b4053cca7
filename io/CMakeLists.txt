find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
pkg_check_modules(IO_LIBRARIES REQUIRED IMPORTED_TARGET jansson libconfig libdeflate libpng libxxhash)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(petrel_io STATIC ${sources})
target_link_libraries(petrel_io PUBLIC petrel_core HDF5::HDF5 PkgConfig::IO_LIBRARIES)

# The program finds its presets relative to itself, in the build tree and when installed.
file(RELATIVE_PATH data_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/petrel)
set_source_files_properties(presets.c PROPERTIES
    COMPILE_DEFINITIONS PETREL_INSTALLED_DATA="${data_from_program}")
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/data ${PROJECT_BINARY_DIR}/petrel-data SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/ DESTINATION ${CMAKE_INSTALL_DATADIR}/petrel)
