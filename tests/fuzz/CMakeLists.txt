# libFuzzer harnesses. They compile only the parsers, so that they build in seconds.

get_target_property(parsers petrel_io SOURCES)
list(FILTER parsers INCLUDE REGEX "^(formats|nifti|settings|support)/")
list(FILTER parsers EXCLUDE REGEX "/(import|nifti_output|presets|scanner_text|shape_list)\\.c$")
list(APPEND parsers events_layout.c hdf5/h5_input.c hdf5/numbers.c hdf5/watch.c image.c pose_file.c
    scanner_file.c)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/io/)
set(needed base/error.c base/memory.c base/observer.c events/isotope.c geometry/locator.c
    geometry/pose.c geometry/scanner.c)
list(TRANSFORM needed PREPEND ${PROJECT_SOURCE_DIR}/core/)

find_package(HDF5 REQUIRED COMPONENTS C)
pkg_check_modules(FUZZ_LIBRARIES REQUIRED IMPORTED_TARGET jansson libconfig zlib)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_library(petrel_parsers STATIC ${parsers} ${needed} parts.c)
target_compile_options(petrel_parsers PUBLIC ${sanitizers} -O1 -gline-tables-only)
target_link_options(petrel_parsers PUBLIC ${sanitizers})
target_link_libraries(petrel_parsers PUBLIC petrel_flags HDF5::HDF5 PkgConfig::FUZZ_LIBRARIES
    ${NIFTI_LIBRARY} m)
target_include_directories(petrel_parsers SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR})

foreach(name fuzz_formats fuzz_nifti fuzz_settings fuzz_text_table)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE petrel_parsers)
endforeach()
