# Registers each pytest file with CTest.

# The first python3 on the PATH is often not the one that the system's packages belong to.
if(NOT PETREL_PYTHON)
    string(REPLACE ":" ";" folders "$ENV{PATH}")
    foreach(folder ${folders})
        execute_process(COMMAND ${folder}/python3 -c "import h5py, nibabel, PIL, pytest, scipy"
                        RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
        if(status EQUAL 0)
            set(PETREL_PYTHON ${folder}/python3 CACHE FILEPATH "Python for the tests" FORCE)
            break()
        endif()
    endforeach()
endif()
if(NOT PETREL_PYTHON)
    message(FATAL_ERROR "The tests need a python3 with h5py, NiBabel, Pillow, pytest and SciPy. "
                        "Install them, or configure with -DBUILD_TESTING=OFF.")
endif()

# Their large reconstructions take minutes under the sanitizers, so CI runs them only without.
set(long_tests test_cases test_corrections test_motion test_physics test_prior test_repeatability
    test_round_trip test_validate_simulated)

file(GLOB cli_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
foreach(source ${cli_tests})
    get_filename_component(name ${source} NAME_WE)
    add_test(NAME cli_${name} COMMAND ${PETREL_PYTHON} -m pytest -q -rs ${source})
    set_tests_properties(cli_${name} PROPERTIES
                         ENVIRONMENT "PETREL=$<TARGET_FILE:petrel>;PETREL_LAUNCHER=${PETREL_LAUNCHER}"
                         SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
    if(name IN_LIST long_tests)
        set_tests_properties(cli_${name} PROPERTIES LABELS long)
    endif()
endforeach()
