# Enables CUDA when it is wanted and nvcc is there, and says so in PETREL_WITH_CUDA.

set(PETREL_WITH_CUDA OFF)
if(PETREL_CUDA)
    include(CheckLanguage)
    check_language(CUDA)
endif()
if(NOT PETREL_CUDA OR NOT CMAKE_CUDA_COMPILER)
    message(STATUS "petrel: building without the GPU back end")
    return()
endif()

# "native" fails on login nodes, which have no GPU, so the default is every card since Turing.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
    foreach(architecture 75 80 86 89 90 100 120)
        if(known MATCHES "sm_${architecture}\n")
            list(APPEND architectures ${architecture}-real)
            set(newest ${architecture})
        endif()
    endforeach()
    set(CMAKE_CUDA_ARCHITECTURES ${architectures} ${newest}-virtual
        CACHE STRING "GPU architectures to compile for")
endif()

set(CMAKE_CUDA_STANDARD 17)
enable_language(CXX)
enable_language(CUDA)
set(PETREL_WITH_CUDA ON)
