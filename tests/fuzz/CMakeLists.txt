# libFuzzer harnesses. They compile only the parsers, so that they build in seconds.

get_target_property(parsers petrel_io SOURCES)
list(FILTER parsers INCLUDE REGEX "^(formats/.*|support/(path|words)\\.c)$")
list(REMOVE_ITEM parsers formats/import.c)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/io/)
set(geometry error.c locator.c memory.c observer.c scanner.c)
list(TRANSFORM geometry PREPEND ${PROJECT_SOURCE_DIR}/core/)

find_package(HDF5 REQUIRED COMPONENTS C)
pkg_check_modules(FUZZ_LIBRARIES REQUIRED IMPORTED_TARGET jansson libconfig)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_library(petrel_parsers STATIC ${parsers} ${geometry} parts.c)
target_compile_options(petrel_parsers PUBLIC ${sanitizers} -O1 -gline-tables-only)
target_link_options(petrel_parsers PUBLIC ${sanitizers})
target_link_libraries(petrel_parsers PUBLIC petrel_flags HDF5::HDF5 PkgConfig::FUZZ_LIBRARIES m)

foreach(name fuzz_formats fuzz_text_table)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE petrel_parsers)
endforeach()

# The key tables name things all over the program, so the rest of it is linked, unwatched.
get_target_property(settings petrel_io SOURCES)
list(FILTER settings INCLUDE REGEX "^(settings/(document|keys.*|settings|syntax)|events_layout)\\.c$")
list(TRANSFORM settings PREPEND ${PROJECT_SOURCE_DIR}/io/)
add_executable(fuzz_settings fuzz_settings.c ${settings})
target_link_libraries(fuzz_settings PRIVATE petrel_parsers petrel_io)
