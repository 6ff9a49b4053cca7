#include "core/simulation/compton.h"

/* In units of 2 pi r_e^2, for a photon of k electron masses. */
static double cross_section(double k)
{
    const double widest = 1 + 2 * k;
    const double logarithm = log(widest);
    return (1 + k) / (k * k) * (2 * (1 + k) / widest - logarithm / k) + logarithm / (2 * k) -
           (1 + 3 * k) / (widest * widest);
}

double compton_relative_cross_section(double energy_kev)
{
    const double at_511_kev = 20.0 / 9 - 1.5 * log(3);
    return cross_section(energy_kev / ANNIHILATION_KEV) / at_511_kev;
}

double compton_draw_cosine(double energy_kev, struct random *random)
{
    for (;;) {
        const double cosine = random_between(random, -1, 1);
        const double kept = compton_scattered_kev(energy_kev, cosine) / energy_kev;
        const double density = kept * (kept * kept + 1 - kept * (1 - cosine * cosine));
        const double forward_density = 2;
        if (random_uniform(random) * forward_density < density)
            return cosine;
    }
}
