add_library(petrel_core STATIC
    compton.c
    em.c
    engine.c
    fates.c
    frame_deal.c
    frame_results.c
    frame_run.c
    frame_state.c
    loading.c
    pedestal.c
    pilot.c
    reconstruction.c
    rehearsal.c
    saved_outcome.c
    subsets.c
    warnings.c
    analysis/cylinder.c
    analysis/derenzo.c
    analysis/findings.c
    analysis/given_pose.c
    analysis/nema_iq.c
    analysis/nema_iq_background.c
    analysis/nema_iq_check.c
    analysis/nema_iq_locate.c
    analysis/nema_nu4.c
    analysis/outline.c
    analysis/points.c
    analysis/points_locate.c
    analysis/profile.c
    analysis/region.c
    analysis/search.c
    analysis/stretch.c
    analysis/study.c
    analysis/truth.c
    analysis/view.c
    base/error.c
    base/memory.c
    base/observer.c
    base/team.c
    corrections/angles.c
    corrections/attenuation.c
    corrections/background.c
    corrections/cells.c
    corrections/corrections.c
    corrections/nodes.c
    corrections/randoms.c
    corrections/scatter_table.c
    corrections/scatterer.c
    corrections/survey.c
    corrections/tail_fit.c
    corrections/tails.c
    cpu/backend.c
    cpu/batch.c
    cpu/dispatch.c
    cpu/lines.c
    cpu/projection.c
    cpu/voxels.c
    events/frames.c
    events/isotope.c
    events/motion.c
    events/ray_store.c
    events/screening.c
    events/time_index.c
    events/tof_check.c
    geometry/locator.c
    geometry/pose.c
    geometry/rebin.c
    geometry/resample.c
    geometry/scanner.c
    normalization/normalization.c
    normalization/source_model.c
    projection/backend.c
    projection/field.c
    projection/filter.c
    projection/setup.c
    sensitivity/bundles.c
    sensitivity/line_set.c
    sensitivity/sensitivity.c
    sensitivity/sensitivity_stage.c
    sensitivity/symmetry.c
    simulation/aperture.c
    simulation/coincidence.c
    simulation/detector.c
    simulation/emitter.c
    simulation/panels.c
    simulation/phantom.c
    simulation/random.c
    simulation/ring_geometry.c
    simulation/schedule.c
    simulation/shape.c
    simulation/shape_index.c
    simulation/simulation.c
    simulation/transport.c
    simulation/truth_image.c
    simulation/voxelize.c)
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
    add_cpu_kernels(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl)
endif()
