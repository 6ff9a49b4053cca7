/* Tells the haze of an organ beyond the field from real activity, by its shape in an image.
 *
 * Near an end, each column of the image is taken to be even along z, apart from the sources' hazes
 * and a few small spots. A haze fades without an edge, in a way that the physics fixes. Anatomy has
 * edges, so balls of even activity stand for it, and compete with the hazes. */
#ifndef PETREL_CORE_CORRECTIONS_SCATTER_HAZE_SHAPE_H
#define PETREL_CORE_CORRECTIONS_SCATTER_HAZE_SHAPE_H

#include "core/corrections/scatter/sample_image.h"

/* `hazes` is [source][voxel], on the image's grid, and the image has had them taken out at
 * `strengths`. These become the best fit, which holds only if the hazes explain what is there. */
bool haze_shape_fit(const struct sample_image *image, const float *hazes, int end,
                    double strengths[END_SOURCES], bool *explained, struct error *error);

#endif
