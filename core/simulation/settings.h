/* What a simulation is asked for. */
#ifndef PETREL_CORE_SIMULATION_SETTINGS_H
#define PETREL_CORE_SIMULATION_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

struct simulation_settings {
    uint64_t events; /* prompts */
    uint64_t seed;
    bool attenuation;
    bool scatter;
    double randoms_fraction; /* of the prompts */
};

#endif
