"""Importing weights and timing resolutions: text, and CASToR's histograms and list mode."""

import re

import numpy as np
import pytest

from castor_files import CASTOR, CENTERS, plain, write_castor
from helpers import BAD_DATA
from imported import assert_source_returns, crystal_scan, point_scan, read_events, recorded_axes
from reference import relative_l2
from scans import grid, recon

pytestmark = pytest.mark.host

HISTOGRAM = "Data mode: histogram\n"
BINS, BIN_PS = 15, 50
TOF_BINS = f"""TOF information flag: 1\nTOF resolution (ps): 60
    Histo TOF number of bins: {BINS}\nHisto TOF bin size (ps): {BIN_PS}\n"""


def histogram(pairs, tof):
    """The pairs that have events, and their counts by TOF bin."""
    lines, index = np.unique(pairs, axis=0, return_inverse=True)
    bins = np.clip(np.rint(tof / BIN_PS).astype(int) + BINS // 2, 0, BINS - 1)
    counts = np.zeros((len(lines), BINS))
    np.add.at(counts, (index.ravel(), bins), 1)
    return lines, counts


def test_text(petrel, tmp_path):
    (tmp_path / "scan.csv").write_text(
        "crystal1,crystal2,tof,TOF FWHM (ns),Counts\n1,50,10,0.25,3\n2,51,20,1.5,0.5\n"
    )
    process = petrel("import", "text", "scan.csv", "-o", "out.h5")
    assert "3.5 prompts in 2 rows" in process.stdout
    assert "ignoring" not in process.stderr
    events = read_events(tmp_path / "out.h5")
    assert (list(events["tof_fwhm"]), list(events["weight"])) == ([250, 1500], [3, 0.5])
    assert recorded_axes(tmp_path / "out.h5")[1] == 3
    (tmp_path / "scan.csv").write_text("crystal1,crystal2,weight\n1,50,3\n2,51,-1\n")
    assert "weight is -1" in petrel.refuses(BAD_DATA, "import", "text", "scan.csv", "-o", "new.h5")


@pytest.mark.parametrize("real", ["<f4", "<f8"])
def test_a_histogram_equals_its_list(petrel, tmp_path, real):
    pairs, tof = point_scan()
    lines, counts = histogram(pairs, tof)
    images = []
    for fields, header in (plain(pairs), ""), (plain(lines, (real, counts.sum(axis=1))), HISTOGRAM):
        write_castor(tmp_path, fields, header, real=real)
        assert f"{len(pairs)} prompts" in petrel(*CASTOR).stdout
        images.append(assert_source_returns(petrel, "out.h5", "algorithm.iterations=10").image)
    assert relative_l2(*(image.values for image in images)) < 1e-4
    assert "time" not in read_events(tmp_path / "out.h5")


def test_tof_bins_rise_toward_the_second_crystal(petrel, tmp_path):
    lines, counts = histogram(*point_scan())
    write_castor(tmp_path, plain(lines, *(("<f4", bin) for bin in counts.T)), HISTOGRAM + TOF_BINS)
    assert "warning" not in petrel(*CASTOR).stderr
    assert_source_returns(petrel, "out.h5")
    events = read_events(tmp_path / "out.h5")
    assert len(events["weight"]) == np.count_nonzero(counts)
    assert b"window_ps = 750" in events["scanner"]
    assert b"tof_fwhm_ps = 68.9" in events["scanner"]


def test_a_histogram_s_rates_take_the_background_out(petrel, tmp_path):
    """Randoms are given for the line, and scatter for each bin."""
    random = np.random.default_rng(3)
    pairs, tof = crystal_scan(random.uniform(-1, 1, (60000, 3)) * (16, 16, 8))
    count, duration_s = 150000, 10
    pairs = np.vstack([pairs, random.integers(0, len(CENTERS), (count, 2))])
    tof = np.hstack([tof, random.uniform(-0.5, 0.5, count) * BINS * BIN_PS])
    lines, counts = histogram(pairs, tof)
    rates = np.full(len(lines), count / (len(CENTERS) ** 2 / 2) / duration_s)
    by_bin = [field for bin in counts.T for field in (bin, 0.4 * rates / BINS)]
    fields = [("<f4", field) for field in (2 + 0 * rates, 0.6 * rates, 3 + 0 * rates, *by_bin)]
    names = "Attenuation", "Scatter", "Random", "Normalization"
    flags = "".join(f"{name} correction flag: 1\n" for name in names)
    write_castor(tmp_path, plain(lines, *fields), HISTOGRAM + TOF_BINS + flags)
    advice = re.findall(r"corrections\.\w+=column", petrel(*CASTOR).stderr)
    result = recon(petrel, "out.h5", grid((4, 4, 4), (8, 8, 4)), "algorithm.iterations=30", *advice)
    assert result.image.values.sum() == pytest.approx(60000, rel=0.04)


def test_a_bin_is_shared_among_its_lines_and_frames_keep_their_times(petrel, tmp_path):
    numbers = [("<u4", [number] * 2) for number in (1, 50, 2, 51, 9999, 9999)]
    fields = ("<u4", [100000, 105000]), ("<f4", [3, 5]), ("<u2", [2, 1]), *numbers
    write_castor(tmp_path, fields, HISTOGRAM + "Maximum number of lines per event: 3")
    petrel(*CASTOR)
    events = read_events(tmp_path / "out.h5")
    found = [list(events[name]) for name in ("crystal1", "weight", "time")]
    assert found == [[1, 2, 1], [1.5, 1.5, 5], [0, 0, 5]]


def test_histograms_that_are_refused(petrel, tmp_path):
    for count, header, words in [
        (-1, "", "count is negative"),
        (0, "", "holds no events"),
        (1, "TOF information flag: 1", "Histo TOF number of bins"),
    ]:
        write_castor(tmp_path, plain([(1, 50)], ("<f4", [count])), HISTOGRAM + header)
        assert words in petrel.refuses(BAD_DATA, *CASTOR)


def test_list_mode_with_each_event_s_resolution(petrel, tmp_path):
    header = "TOF information flag: 1\nPer event TOF resolution flag: 1"
    tof, fwhm = ("<f4", [-80, 40]), ("<f4", [200, 1200])
    write_castor(tmp_path, plain([(1, 50), (2, 51)], tof, fwhm), header)
    petrel(*CASTOR)
    events = read_events(tmp_path / "out.h5")
    assert (list(events["tof"]), list(events["tof_fwhm"])) == (tof[1], fwhm[1])
    write_castor(tmp_path, plain([(1, 50), (2, 51)], fwhm, tof), header)
    assert "its TOF resolution is -80 ps" in petrel.refuses(BAD_DATA, *CASTOR)
