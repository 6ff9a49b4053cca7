# How the rooms' sources become libraries.

# All C files below the present folder, but for those that match a further argument.
function(petrel_find_sources result)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
    foreach(pattern ${ARGN})
        list(FILTER sources EXCLUDE REGEX ${pattern})
    endforeach()
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

# For files that loop over lines, photons or voxels, and so take most of the sanitizers' time. They
# do without the two checks that keep their small structs and arrays out of registers.
function(petrel_mark_inner_loops)
    if(PETREL_SANITIZE)
        set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS
            -O3 -fno-sanitize=alignment -fno-sanitize-address-use-after-scope)
    endif()
endfunction()

# Compiles a file once for each instruction set; core/simd/instruction_set.h picks one at run time.
# Further arguments are libraries that it is compiled against.
function(petrel_add_simd_source target source)
    get_filename_component(stem ${source} NAME_WE)
    set(name ${target}_${stem})
    set(sets portable)
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
        list(APPEND sets avx2 avx512)
    endif()
    set(avx2_flags -mavx2)
    set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl)
    # Checks would make these ten times slower. The portable set has them, and the same source.
    if(PETREL_SANITIZE)
        list(APPEND avx2_flags -O3 -fno-sanitize=all)
        list(APPEND avx512_flags -O3 -fno-sanitize=all)
    endif()
    foreach(set ${sets})
        add_library(${name}_${set} OBJECT ${source})
        target_link_libraries(${name}_${set} PRIVATE petrel_flags ${ARGN})
        # Linked last, they follow those of petrel_flags and so can undo them.
        add_library(${name}_${set}_flags INTERFACE)
        target_compile_options(${name}_${set}_flags INTERFACE ${${set}_flags})
        target_link_libraries(${name}_${set} PRIVATE ${name}_${set}_flags)
        target_sources(${target} PRIVATE $<TARGET_OBJECTS:${name}_${set}>)
    endforeach()
endfunction()
