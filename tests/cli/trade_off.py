"""Contrast against noise as a reconstruction of the NEMA phantom iterates."""

import h5py
import numpy as np

from helpers import read_image, sets, write_image
from phantom_images import column, validate


class TradeOff:
    """Reconstructs scan.h5 with the settings in scan.cfg, and measures every iteration."""

    def __init__(self, petrel, *assignments):
        petrel("recon", "scan.cfg", "-o", "all.h5", *sets("algorithm.save_every=1", *assignments))
        with h5py.File(petrel.folder / "all.h5", "r") as file:
            names = sorted(file["iterations"])
        self.contrast, self.variability = [], []
        for name in names:
            image = read_image(petrel.folder / "all.h5", f"iterations/{name}")
            write_image(petrel.folder / "image.h5", image.values, image.voxel_mm, image.origin_mm)
            spheres = validate(petrel, "--phantom", "nema-iq", "--shift", "0,0,0")["spheres"]
            self.contrast.append(column(spheres, "contrast_percent"))
            self.variability.append(spheres[0]["variability_percent"])

    def contrast_at(self, variability):
        """Of each sphere, where the smallest circles vary by that many percent."""
        assert self.variability[0] <= variability <= self.variability[-1], self.variability
        assert np.all(np.diff(self.variability) > 0), self.variability
        curves = np.transpose(self.contrast)
        return np.array([np.interp(variability, self.variability, curve) for curve in curves])
