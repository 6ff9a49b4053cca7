cmake_minimum_required(VERSION 3.22)
project(petrel VERSION 0.1.0 DESCRIPTION "List-mode PET reconstruction" LANGUAGES C)

option(PETREL_CUDA "Build the GPU back end when nvcc is found" ON)
option(PETREL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PETREL_WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

include(cmake/flags.cmake)
include(cmake/cuda.cmake)

add_subdirectory(core)
add_subdirectory(cuda)
add_subdirectory(io)
add_subdirectory(app)
include(packaging/package.cmake)

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
