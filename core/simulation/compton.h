/* Compton scatter on free electrons, after Klein and Nishina. */
#ifndef PETREL_CORE_SIMULATION_COMPTON_H
#define PETREL_CORE_SIMULATION_COMPTON_H

#include "core/simulation/random.h"

/* An annihilation photon's energy, and the electron's rest energy. */
#define ANNIHILATION_KEV 511.0

/* The total cross section, relative to that at 511 keV. */
double compton_relative_cross_section(double energy_kev);

/* Draws the cosine of the scattering angle. */
double compton_draw_cosine(double energy_kev, struct random *random);

static inline double compton_scattered_kev(double energy_kev, double cosine)
{
    return energy_kev / (1 + energy_kev / ANNIHILATION_KEV * (1 - cosine));
}

#endif
