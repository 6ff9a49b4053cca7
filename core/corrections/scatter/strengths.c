#include "core/corrections/scatter/strengths.h"

enum { SWEEPS = 200 };

double strengths_step(const struct strength_model *model, const double strengths[END_SOURCES],
                      double changes[END_SOURCES])
{
    double steps[END_SOURCES] = {0};
    double left[END_SOURCES];
    memcpy(left, model->slopes, sizeof left);
    for (int turn = 0; turn < SWEEPS * END_SOURCES; turn++) {
        const int i = turn % END_SOURCES;
        const double own = model->curvature[i][i];
        const double wanted = own > 0 ? steps[i] + left[i] / own : 0;
        const double step = fmax(wanted, -strengths[i] - changes[i]);
        for (int j = 0; j < END_SOURCES; j++)
            left[j] -= model->curvature[i][j] * (step - steps[i]);
        steps[i] = step;
    }
    double gain = 0;
    for (int i = 0; i < END_SOURCES; i++) {
        gain += steps[i] * (model->slopes[i] + left[i]);
        changes[i] += steps[i];
    }
    return gain;
}
