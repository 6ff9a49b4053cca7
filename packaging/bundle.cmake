# CPack runs this on the staged tree. It adds shared libraries to the tarball, and to either package
# the copyright notices of the libraries that it holds.

set(tree ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(shared_libraries)
if(CPACK_GENERATOR STREQUAL "TGZ")
    # These must be the host's own, as must NVIDIA's driver and cuBLAS, which are loaded on demand.
    file(GET_RUNTIME_DEPENDENCIES
        EXECUTABLES ${tree}/${CPACK_PETREL_PROGRAM}
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|mvec|pthread|resolv|rt|gcc_s|stdc\\+\\+)\\.so"
        RESOLVED_DEPENDENCIES_VAR shared_libraries)
    if(shared_libraries MATCHES "/libmpi")
        message(FATAL_ERROR "MPI must match its cluster, so build the tarball without it.")
    endif()
    set(folder ${tree}/${CPACK_PETREL_LIBRARY_DIR})
    file(COPY ${shared_libraries} DESTINATION ${folder} FOLLOW_SYMLINK_CHAIN)

    # A library's own search path would win over the program's, and lead out of the tarball.
    file(GLOB copies ${folder}/*)
    foreach(copy ${copies})
        file(RPATH_REMOVE FILE ${copy})
    endforeach()
    execute_process(COMMAND ldd ${tree}/${CPACK_PETREL_PROGRAM} OUTPUT_VARIABLE found)
    foreach(library ${shared_libraries})
        get_filename_component(name ${library} NAME)
        string(FIND "${found}" "${CPACK_PETREL_LIBRARY_DIR}/${name}" place)
        if(place LESS 0)
            message(FATAL_ERROR "The program does not use the tarball's ${name}:\n${found}")
        endif()
    endforeach()
endif()

foreach(library ${shared_libraries} ${CPACK_PETREL_STATIC_LIBRARIES})
    get_filename_component(name ${library} NAME)
    execute_process(COMMAND dpkg-query --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" owner "${owner}")
    if(EXISTS /usr/share/doc/${owner}/copyright)
        configure_file(/usr/share/doc/${owner}/copyright
            ${tree}/${CPACK_PETREL_NOTICE_DIR}/${owner} COPYONLY)
    else()
        message(WARNING "No copyright notice was found for ${name}; add it before distributing.")
    endif()
endforeach()
