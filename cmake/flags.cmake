# Flags that every target shares, as the interface library petrel_flags.

add_library(petrel_flags INTERFACE)
target_include_directories(petrel_flags INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(petrel_flags INTERFACE _GNU_SOURCE)

# Contraction into fused multiply-adds is off so that every processor rounds alike.
set(c_flags -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-semantic-interposition
    -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla)
# The loop distribution of GCC 12 can move the zeroing of a struct past a later store to it.
# clang-tidy does not know the flag, and reads the commands of the build with sanitizers.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT PETREL_SANITIZE)
    list(APPEND c_flags -fno-tree-loop-distribution)
endif()
if(PETREL_WERROR)
    list(APPEND c_flags -Werror)
endif()
if(PETREL_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
    # ASan reports an access through a null or stray pointer by itself.
    list(APPEND c_flags ${sanitizers} -fno-sanitize=null,object-size,pointer-overflow -g1
        $<$<CONFIG:Release>:-O1>)
    target_link_options(petrel_flags INTERFACE ${sanitizers})
endif()
target_compile_options(petrel_flags INTERFACE "$<$<COMPILE_LANGUAGE:C>:${c_flags}>")
