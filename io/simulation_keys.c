#include "io/settings.h"

#define FIELD(name) #name, .offset = offsetof(struct simulation_settings, name)

const struct key simulation_keys[] = {
    {FIELD(events), .type = KEY_COUNT, .min = 1, .max = 1e15, .initial = 1e6,
     .help = "prompts to write"},
    {FIELD(seed), .type = KEY_COUNT, .max = 9e18, .initial = 1, .help = "of the random numbers"},
    {FIELD(attenuation), .type = KEY_BOOL, .help = "photons are lost in the phantom"},
    {FIELD(scatter), .type = KEY_BOOL, .help = "photons scatter in the phantom"},
    {FIELD(randoms_fraction), .type = KEY_REAL, .max = 0.99,
     .help = "the share of prompts that are random coincidences"},
    {0},
};
