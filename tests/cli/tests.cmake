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

file(GLOB cli_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
foreach(source ${cli_tests})
    get_filename_component(name ${source} NAME_WE)
    add_test(NAME cli_${name} COMMAND ${PETREL_PYTHON} -m pytest -q -rs ${source})
    set_tests_properties(cli_${name} PROPERTIES
                         ENVIRONMENT "PETREL=$<TARGET_FILE:petrel>;PETREL_LAUNCHER=${PETREL_LAUNCHER}"
                         SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
endforeach()

# The longest starts first, so that a parallel run does not end on it alone.
set_tests_properties(cli_test_corrections PROPERTIES COST 1000)
