file(GLOB sources CONFIGURE_DEPENDS *.c simulation/*.c analysis/*.c)
add_library(petrel_core STATIC ${sources}
    cpu/backend.c
    cpu/batch.c
    cpu/dispatch.c
    cpu/projection.c
    cpu/voxels.c)
target_link_libraries(petrel_core PUBLIC petrel_flags OpenMP::OpenMP_C Threads::Threads m)

# The inner loops are compiled once for each instruction set; cpu/dispatch.c picks one at run time.
function(add_cpu_kernels name)
    add_library(petrel_${name} OBJECT cpu/kernels.c)
    target_link_libraries(petrel_${name} PRIVATE petrel_flags)
    target_compile_definitions(petrel_${name} PRIVATE KERNELS=cpu_kernels_${name})
    target_compile_options(petrel_${name} PRIVATE ${ARGN})
    target_sources(petrel_core PRIVATE $<TARGET_OBJECTS:petrel_${name}>)
endfunction()

add_cpu_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    add_cpu_kernels(avx2 -mavx2)
    add_cpu_kernels(avx512 -mavx512f -mavx512dq -mavx512vl)
endif()
