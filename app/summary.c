#include "app/summary.h"

#include "app/log.h"
#include "io/result_file.h"

#include <inttypes.h>

static const char *const stage_names[STAGE_COUNT] = {
    [STAGE_START] = "start", [STAGE_READ] = "read",       [STAGE_SENSITIVITY] = "sensitivity",
    [STAGE_PLAN] = "plan",   [STAGE_ITERATE] = "iterate",
};

static void print_events(const struct reconstruction_result *result)
{
    printf("events       ");
    for (int fate = 0; fate < FATE_COUNT; fate++)
        if (fate == FATE_PROJECTED || result->fates[fate] > 0)
            printf("%s%" PRIu64 " %s", fate == FATE_PROJECTED ? "" : ", ", result->fates[fate],
                   fate_names[fate].phrase);
    putchar('\n');
}

static void print_times(const struct summary *summary)
{
    printf("time         %.2f s: ", summary->total_seconds);
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        printf("%s %.2f, ", stage_names[stage], summary->result->stage_seconds[stage]);
    printf("write %.2f\n", summary->write_seconds);
}

void summary_print(const struct summary *summary)
{
    const struct reconstruction_result *result = summary->result;
    log_clear_progress();
    printf("output       %s\n", summary->output);
    printf("image        %s\n", image_grid_text(&summary->request->grid).text);
    printf("device       %s\n", result->device);
    print_events(result);
    printf("algorithm    %s, %d iteration%s x %d subset%s%s\n",
           result->subsets > 1 ? "OSEM" : "MLEM", result->iterations,
           result->iterations == 1 ? "" : "s", result->subsets, result->subsets == 1 ? "" : "s",
           result->stopped_early ? ", stopped early at the tolerance" : "");
    if (result->used_tof)
        printf("TOF          on, %g ps\n", summary->request->scanner->tof_fwhm_ps);
    else
        puts("TOF          off");
    puts("corrections  off: attenuation, normalization, randoms, scatter, decay");
    print_times(summary);
}
