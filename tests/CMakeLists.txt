pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Tells CTest how many cores a test takes, so that tests side by side do not fight over them.
function(petrel_give_threads count)
    set_tests_properties(${ARGN} PROPERTIES
        PROCESSORS ${count}
        ENVIRONMENT "OMP_NUM_THREADS=${count};OMP_WAIT_POLICY=passive")
endfunction()

add_library(petrel_test_support STATIC support/lines.c support/reference.c support/rig.c)
target_link_libraries(petrel_test_support PUBLIC petrel_cpu petrel_cuda PkgConfig::CMOCKA)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE petrel_core PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
    petrel_give_threads(1 ${name})
endforeach()

foreach(name test_passing_hash test_threads)
    add_executable(${name} io/${name}.c)
    target_link_libraries(${name} PRIVATE petrel_io PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
    petrel_give_threads(2 ${name})
endforeach()

# These run on every back end, and on a GPU also with the bricks of cards that have 64 or 99 KiB.
file(GLOB backend_tests CONFIGURE_DEPENDS backend/test_*.c)
foreach(source ${backend_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE petrel_test_support)
    foreach(device cpu cuda cuda-64 cuda-99)
        add_test(NAME ${name}_${device}
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/gpu_test $<TARGET_FILE:${name}> ${device})
        set_tests_properties(${name}_${device} PROPERTIES SKIP_RETURN_CODE 77)
        petrel_give_threads(2 ${name}_${device})
    endforeach()
endforeach()

# Only the portable vectors have the sanitizers' checks.
if(PETREL_SANITIZE)
    set_tests_properties(test_corrections_cpu test_filters_cpu test_operators_cpu test_projection_cpu
                         test_voxels_cpu
        PROPERTIES ENVIRONMENT_MODIFICATION PETREL_VECTORS=set:portable)
endif()

foreach(name broken_network fragile_hdf5 nccl_stand_in signal_at_save)
    add_library(${name} MODULE support/${name}.c)
    target_compile_definitions(${name} PRIVATE _GNU_SOURCE)
endforeach()

target_link_libraries(test_rank_sums PRIVATE petrel_lib)
target_compile_definitions(test_rank_sums PRIVATE NCCL_STAND_IN="$<TARGET_FILE:nccl_stand_in>")
add_dependencies(test_rank_sums nccl_stand_in)

include(cli/tests.cmake)

add_executable(test_library_threads library/test_threads.c)
target_link_libraries(test_library_threads PRIVATE
    petrel::petrel petrel_flags PkgConfig::CMOCKA Threads::Threads)
add_test(NAME test_library_threads COMMAND test_library_threads)
petrel_give_threads(2 test_library_threads)

# These take the Python and the variables of the command-line tests. A library with sanitizers needs
# their runtime to be loaded first, and Python never frees all of its own memory.
if(PETREL_SANITIZE)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                    OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    set(python_variables LD_PRELOAD=set:${runtime} LSAN_OPTIONS=set:detect_leaks=0)
    set(library_variables PETREL_SANITIZERS=set:-fsanitize=address,undefined)
endif()
foreach(kind library python)
    set(name ${kind}_tests)
    add_test(NAME ${name} COMMAND ${PETREL_PYTHON} -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR}/${kind})
    set_property(TEST ${name} PROPERTY ENVIRONMENT_MODIFICATION ${variables} ${${kind}_variables})
    petrel_give_threads(1 ${name})
endforeach()
