add_executable(petrel
    arguments.c
    damage.c
    device.c
    help.c
    image_options.c
    log.c
    main.c
    restart.c
    signals.c
    ranks/placement.c
    ranks/ranks.c
    recon/batch.c
    recon/inputs.c
    recon/job.c
    recon/resumption.c
    recon/scans.c
    recon/summary.c
    recon/summary_json.c
    bench/median.c
    bench/order.c
    bench/peer.c
    bench/product.c
    bench/workload.c
    info/events.c
    info/image.c
    info/lines.c
    info/normalization.c
    commands/bench.c
    commands/compare.c
    commands/export.c
    commands/import.c
    commands/info.c
    commands/normalize.c
    commands/recon.c
    commands/simulate.c
    commands/validate.c)
target_link_libraries(petrel PRIVATE petrel_io petrel_cuda ${CMAKE_DL_LIBS})
set_target_properties(petrel PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    BUILD_WITH_INSTALL_RPATH ON # or CMake pads the path with an entry for the working folder
    INSTALL_RPATH_USE_LINK_PATH ON)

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
