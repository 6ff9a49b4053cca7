find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
pkg_check_modules(IO_LIBRARIES REQUIRED IMPORTED_TARGET
    jansson libconfig libdeflate libpng libxxhash)

add_library(petrel_io STATIC
    attenuation_file.c
    checkpoint_folder.c
    correction_files.c
    crystal_table.c
    events_file.c
    events_layout.c
    events_writer.c
    frame_records.c
    identity.c
    image.c
    image_file.c
    normalization_file.c
    phantom_file.c
    pose_file.c
    result_file.c
    saved_arrays.c
    scanner_file.c
    sensitivity_file.c
    simulation_files.c
    formats/castor.c
    formats/castor_scanner.c
    formats/crystal_events.c
    formats/crystal_map.c
    formats/format.c
    formats/import.c
    formats/key_values.c
    formats/pept.c
    formats/petlink.c
    formats/record_file.c
    formats/safir.c
    formats/text.c
    formats/text_cells.c
    formats/text_events.c
    formats/text_header.c
    formats/text_lines.c
    formats/text_start.c
    formats/text_table.c
    formats/yrt.c
    formats/yrt_scanner.c
    hdf5/compound.c
    hdf5/h5_input.c
    hdf5/h5_output.c
    hdf5/inflate.c
    hdf5/matrix.c
    hdf5/members.c
    hdf5/numbers.c
    hdf5/rows.c
    hdf5/table.c
    hdf5/watch.c
    nifti/sidecar.c
    report/canvas.c
    report/chart.c
    report/color_map.c
    report/findings_json.c
    report/findings_text.c
    report/html.c
    report/lettering.c
    report/limits_file.c
    report/picture.c
    report/provenance.c
    report/report.c
    report/slices.c
    report/style.c
    settings/correction_keys.c
    settings/difference.c
    settings/document.c
    settings/frame_list.c
    settings/keys.c
    settings/keys_text.c
    settings/presets.c
    settings/scanner_keys.c
    settings/scanner_text.c
    settings/settings.c
    settings/shape_list.c
    settings/simulation_keys.c
    settings/syntax.c
    support/claim.c
    support/file_hash.c
    support/path.c
    support/staged_file.c
    support/units.c
    support/words.c)
target_link_libraries(petrel_io PUBLIC petrel_core HDF5::HDF5 PkgConfig::IO_LIBRARIES)

# nifti_clib has no pkg-config file, and Debian's CMake files for it name the wrong folder.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti)
find_library(NIFTI_LIBRARY nifti2)
if(NIFTI_INCLUDE_DIR AND NIFTI_LIBRARY)
    find_package(ZLIB REQUIRED)
    target_sources(petrel_io PRIVATE
        nifti/nifti_input.c nifti/nifti_output.c nifti/orientation.c nifti/unit_names.c)
    target_include_directories(petrel_io SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR})
    target_link_libraries(petrel_io PRIVATE ${NIFTI_LIBRARY} ZLIB::ZLIB)
else()
    message(STATUS "petrel: building without NIfTI, since nifti_clib was not found")
    target_sources(petrel_io PRIVATE nifti/absent.c)
endif()

# The program finds its presets relative to itself, so that either tree can be moved.
file(RELATIVE_PATH installed_data ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/petrel)
file(REAL_PATH ${PROJECT_BINARY_DIR} build_tree)
file(REAL_PATH ${PROJECT_SOURCE_DIR} source_tree)
file(RELATIVE_PATH source_data ${build_tree} ${source_tree}/data)
set_property(SOURCE settings/presets.c PROPERTY COMPILE_DEFINITIONS
    PETREL_INSTALLED_DATA="${installed_data}" PETREL_SOURCE_DATA="${source_data}")
install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/ DESTINATION ${CMAKE_INSTALL_DATADIR}/petrel)
