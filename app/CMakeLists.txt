petrel_find_sources(sources "^ranks/(mpi|absent)")
add_executable(petrel ${sources})
target_link_libraries(petrel PRIVATE petrel_lib ${CMAKE_DL_LIBS})
set_target_properties(petrel PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    BUILD_WITH_INSTALL_RPATH ON # or CMake pads the path with an entry for the working folder
    INSTALL_RPATH_USE_LINK_PATH ON)

# The tests start it thousands of times, and each would relocate the sanitizers' megabytes of tables.
if(PETREL_SANITIZE)
    target_link_options(petrel PRIVATE -no-pie)
endif()

file(RELATIVE_PATH package ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/petrel/python)
set_property(SOURCE process/python.c PROPERTY COMPILE_DEFINITIONS PETREL_INSTALLED_PYTHON="${package}")

if(PETREL_MPI)
    find_package(MPI COMPONENTS C)
endif()
if(PETREL_MPI AND MPI_C_FOUND)
    target_sources(petrel PRIVATE ranks/mpi.c)
    target_link_libraries(petrel PRIVATE MPI::MPI_C)
    set(PETREL_LAUNCHER ${MPIEXEC_EXECUTABLE} PARENT_SCOPE)
else()
    target_sources(petrel PRIVATE ranks/absent.c)
endif()

install(TARGETS petrel)
