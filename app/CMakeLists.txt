add_executable(petrel
    arguments.c
    damage.c
    device.c
    help.c
    image_options.c
    log.c
    main.c
    recon/inputs.c
    recon/summary.c
    bench/order.c
    bench/peer.c
    bench/product.c
    bench/workload.c
    info/events.c
    info/image.c
    info/lines.c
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
install(TARGETS petrel)
