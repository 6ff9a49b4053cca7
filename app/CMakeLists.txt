# Each file in commands/ is a command; main.c learns of them from a generated list.
file(GLOB sources CONFIGURE_DEPENDS *.c bench/*.c)
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c$" "COMMAND(\\1)" OUTPUT_VARIABLE entries)
list(JOIN entries "\n" entries)
file(CONFIGURE OUTPUT command_list.inc CONTENT "${entries}\n")

add_executable(petrel ${sources} ${commands})
target_include_directories(petrel PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(petrel PRIVATE petrel_io petrel_cuda ${CMAKE_DL_LIBS})
set_target_properties(petrel PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS petrel)
