# libFuzzer harnesses. They compile only the parsers, so that they build in seconds.

get_target_property(parsers petrel_io SOURCES)
list(FILTER parsers EXCLUDE REGEX "^(checkpoint|report|results|simulation)/|TARGET_OBJECTS")
list(REMOVE_ITEM parsers config/presets.c)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/io/)
get_target_property(needed petrel_core SOURCES)
list(FILTER needed INCLUDE REGEX "^(base|geometry|physics)/")
list(APPEND needed events/time_set.c simd/instruction_set.c)
list(TRANSFORM needed PREPEND ${PROJECT_SOURCE_DIR}/core/)

find_package(HDF5 REQUIRED COMPONENTS C)
pkg_check_modules(FUZZ_LIBRARIES REQUIRED IMPORTED_TARGET
    jansson libconfig libdeflate liblzf libxxhash zlib)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_library(petrel_parsers STATIC ${parsers} ${needed} parts.c)
petrel_add_simd_source(petrel_parsers ${PROJECT_SOURCE_DIR}/io/support/hash_kernels.c
    PkgConfig::FUZZ_LIBRARIES)
target_compile_definitions(petrel_parsers PRIVATE PETREL_VERSION="${PROJECT_VERSION}")
target_compile_options(petrel_parsers PUBLIC ${sanitizers} -O1 -gline-tables-only)
target_link_options(petrel_parsers PUBLIC ${sanitizers})
target_link_libraries(petrel_parsers PUBLIC petrel_flags HDF5::HDF5 PkgConfig::FUZZ_LIBRARIES
    OpenMP::OpenMP_C ${NIFTI_LIBRARY} m)
target_include_directories(petrel_parsers SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR})

foreach(name fuzz_formats fuzz_nifti fuzz_settings fuzz_text_table)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE petrel_parsers)
endforeach()
