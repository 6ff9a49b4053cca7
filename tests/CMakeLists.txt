pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source} ${support_sources})
    target_link_libraries(${name} PRIVATE petrel_cuda PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name})
endforeach()

include(cli/tests.cmake OPTIONAL)
