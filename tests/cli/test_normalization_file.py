"""The normalization file of an earlier release, in tests/samples."""

import gzip
import shutil

import h5py
import numpy as np

from helpers import ROOT, read_image, sets


def test_the_sample_is_described_and_applied(petrel, tmp_path):
    samples = ROOT / "tests" / "samples" / "v1"
    shutil.copy(samples / "frames.cfg", tmp_path)
    for name in ("norm.h5", "timed.h5"):
        (tmp_path / name).write_bytes(gzip.decompress((samples / f"{name}.gz").read_bytes()))
    assert "240, of which 0 are dead\nefficiency   0.877" in petrel("info", "norm.h5").stdout

    with h5py.File(tmp_path / "norm.h5") as sample, h5py.File(tmp_path / "half.h5", "w") as half:
        half["efficiency"] = sample["efficiency"][()] / 2
    images = []
    for name in ("norm.h5", "half.h5"):
        petrel("recon", "frames.cfg", *sets(f'corrections={{normalization="{name}";}}'))
        images.append(read_image(tmp_path / "frames.h5").values)
    assert images[0].max() > 0
    np.testing.assert_allclose(images[1], 4 * images[0], rtol=1e-4, atol=1e-6 * images[0].max())
