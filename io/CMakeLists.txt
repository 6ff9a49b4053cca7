find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
pkg_check_modules(IO_LIBRARIES REQUIRED IMPORTED_TARGET
    jansson libconfig libdeflate libpng libxxhash)

file(GLOB sources CONFIGURE_DEPENDS *.c report/*.c)
add_library(petrel_io STATIC ${sources})
target_link_libraries(petrel_io PUBLIC petrel_core HDF5::HDF5 PkgConfig::IO_LIBRARIES)

# The program finds its presets relative to itself, so that either tree can be moved.
file(RELATIVE_PATH installed_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/petrel)
file(REAL_PATH ${PROJECT_BINARY_DIR} build_tree)
file(REAL_PATH ${PROJECT_SOURCE_DIR} source_tree)
file(RELATIVE_PATH source_data ${build_tree} ${source_tree}/data)
set_property(SOURCE presets.c PROPERTY COMPILE_DEFINITIONS
    PETREL_INSTALLED_DATA="${installed_data}" PETREL_SOURCE_DATA="${source_data}")
install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/ DESTINATION ${CMAKE_INSTALL_DATADIR}/petrel)
