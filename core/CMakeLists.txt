petrel_find_sources(sources "_kernels\\.c$")
add_library(petrel_core STATIC ${sources})
petrel_mark_inner_loops(analysis/search.c corrections/normalization/source_model.c events/lor.c
    events/screening_job.c geometry/resample.c geometry/scanner.c phantom/voxelize.c
    registration/smoothing.c simulation/tracker.c)
petrel_add_simd_source(petrel_core events/time_kernels.c)
petrel_add_simd_source(petrel_core simd/lor_kernels.c)
petrel_add_simd_source(petrel_core registration/step_kernels.c)
set_source_files_properties(registration/step_kernels.c PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
target_link_libraries(petrel_core PUBLIC petrel_flags OpenMP::OpenMP_C Threads::Threads m)
set_property(SOURCE base/version.c PROPERTY COMPILE_DEFINITIONS PETREL_VERSION="${PROJECT_VERSION}")
