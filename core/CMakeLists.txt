file(GLOB sources CONFIGURE_DEPENDS *.c simulation/*.c analysis/*.c)
add_library(petrel_core STATIC ${sources})
target_link_libraries(petrel_core PUBLIC petrel_flags OpenMP::OpenMP_C Threads::Threads m)
