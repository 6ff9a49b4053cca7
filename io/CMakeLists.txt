find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
pkg_check_modules(IO_LIBRARIES REQUIRED IMPORTED_TARGET
    jansson libconfig libdeflate liblzf libpng libxxhash zlib)

petrel_find_sources(sources "^images/nifti_" "_kernels\\.c$")
add_library(petrel_io STATIC ${sources})
petrel_add_simd_source(petrel_io support/hash_kernels.c PkgConfig::IO_LIBRARIES)
target_link_libraries(petrel_io PUBLIC petrel_core HDF5::HDF5 PkgConfig::IO_LIBRARIES
    ${CMAKE_DL_LIBS})

# nifti_clib has no pkg-config file, and Debian's CMake files for it name the wrong folder.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti)
find_library(NIFTI_LIBRARY nifti2)
if(NIFTI_INCLUDE_DIR AND NIFTI_LIBRARY)
    target_sources(petrel_io PRIVATE
        images/nifti_input.c images/nifti_orientation.c images/nifti_output.c images/nifti_units.c)
    target_include_directories(petrel_io SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR})
    target_link_libraries(petrel_io PRIVATE ${NIFTI_LIBRARY})
else()
    message(STATUS "petrel: building without NIfTI, since nifti_clib was not found")
    target_sources(petrel_io PRIVATE images/nifti_absent.c)
endif()

# The program and the library find the presets relative to themselves, so that either tree can be moved.
file(RELATIVE_PATH installed_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/petrel)
file(RELATIVE_PATH library_data ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_DATADIR}/petrel)
file(REAL_PATH ${PROJECT_BINARY_DIR} build_tree)
file(REAL_PATH ${PROJECT_SOURCE_DIR} source_tree)
file(RELATIVE_PATH source_data ${build_tree} ${source_tree}/data)
set_property(SOURCE config/presets.c PROPERTY COMPILE_DEFINITIONS
    PETREL_INSTALLED_DATA="${installed_data}" PETREL_LIBRARY_DATA="${library_data}"
    PETREL_SOURCE_DATA="${source_data}")
install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/ DESTINATION ${CMAKE_INSTALL_DATADIR}/petrel)
