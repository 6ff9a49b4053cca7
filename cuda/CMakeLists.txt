add_library(petrel_cuda STATIC absent.c)
target_link_libraries(petrel_cuda PUBLIC petrel_core)
