"""Rigid motion from a table of poses: of the object, of rotating heads and of a bed."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from helpers import BAD_DATA, BAD_SETTINGS, ROOT, read_image, sets
from reference import ball, cylinder_scan, heads_scan, relative_l2, source_near
from scans import cylinder, grid, recon, two_heads
from simulated import cylinder_scanner, shapes, sphere
from small_scan import SETTINGS, scan_columns
from timed_scans import MOTION, join, means_within, scan_in_poses, write_poses, write_scan

BQ_ML = 'image.units="Bq/mL"'


def posed_scans(scan_of, decays, poses):
    """The decays happen evenly over time, and each pose but the last holds until the next."""
    poses = np.asarray(poses, float)
    ends = np.rint(poses[1:-1, 0] / poses[-1, 0] * len(decays)).astype(int)
    scans = []
    for seed, own in enumerate(np.split(decays, ends)):
        start_s, *shift_mm = poses[seed, :4]
        turn = Rotation.from_euler("xyz", poses[seed, 4:], degrees=True)
        scan = scan_of(turn.apply(own) + shift_mm, seed)
        time = np.linspace(start_s, poses[seed + 1, 0], len(scan["x1"]), endpoint=False)
        scans.append(scan | {"time": time})
    return join(scans)


SCANNER = cylinder_scanner(100, 100, "tof_fwhm_ps = 200; window_ps = 1500;")
HOT_MM = (20, 0, 0)
PHANTOM = shapes(
    '{ type = "cylinder"; diameter_mm = 80; length_mm = 48; activity_bq_ml = 5300; '
    "mu_per_cm = 0.2; }",
    sphere(28, HOT_MM, 4 * 5300, 0.2),
)


def contrast_and_background(image):
    background = means_within(image, 17, 18, (-16, 0, 0))
    return means_within(image, 12, 10, HOT_MM) / background - 1, background


def test_a_moved_phantom_comes_back_with_its_contrast_and_activity(petrel):
    """20 mm and 10 degrees, with attenuation and randoms."""
    rest = (0, 0, 0), (0, 0, 0)
    physics = {"events": 1.5e5, "attenuation": True, "randoms_fraction": 0.2}
    settings = (
        f"scanner={SCANNER}",
        grid((24, 24, 16), 4),
        BQ_ML,
        'corrections={attenuation="0.mu.h5"; randoms="delayed";}',
        "algorithm={iterations=2; subsets=8;}",
    )
    still = recon(
        petrel, scan_in_poses(petrel, SCANNER, PHANTOM, [rest, rest], **physics), *settings
    )
    (petrel.folder / "result.h5").rename(petrel.folder / "still.h5")
    moved = scan_in_poses(petrel, SCANNER, PHANTOM, [rest, ((0, 12, 16), (0, 6, 8))], **physics)
    still_contrast, _ = contrast_and_background(still.image)
    contrast, background = contrast_and_background(recon(petrel, moved, *settings, MOTION).image)
    uncorrected = recon(petrel, moved, *settings, "sensitivity=still.h5")
    assert contrast == pytest.approx(still_contrast, rel=0.05)
    assert background == pytest.approx(5300, rel=0.05)  # it varies by 1.7% from seed to seed
    assert contrast_and_background(uncorrected.image)[0] < 0.85 * still_contrast


@pytest.mark.parametrize(("steps", "crystals"), [(3, ""), (60, ""), (60, "crystals=[20, 20];")])
def test_rotating_heads_give_absolute_numbers(petrel, steps, crystals):
    """Heads that turn by an angle see the object turned back by it."""
    poses = [[step, 0, 0, 0, 0, 0, -180 * step / steps] for step in range(steps + 1)]
    write_poses(petrel.folder, poses[:-1])
    sources = {(0, 0, 0): 200_000, (22, -10, 8): 400_000}
    decays = np.concatenate([ball(count, at, 6) for at, count in sources.items()])
    columns = posed_scans(
        lambda moved, seed: heads_scan(moved, 60, (80, 80), seed),
        np.random.default_rng(1).permutation(decays),
        poses,
    )
    settings = two_heads(60, (80, 80), crystals), grid((19, 19, 11), 4), MOTION
    image = recon(petrel, columns, *settings, "algorithm={iterations=3; subsets=8;}").image
    for at_mm, count in sources.items():
        total, center_mm = source_near(image, at_mm, 12.5)
        assert total == pytest.approx(count, rel=0.02)
        assert center_mm == pytest.approx(at_mm, abs=0.3)


@pytest.mark.parametrize("steps", [4, 100])
def test_a_moving_bed_gives_absolute_numbers(petrel, steps):
    """The rod is three times as long as the scanner."""
    poses = [[step, 0, 0, 120 * (step + 0.5) / steps - 60, 0, 0, 0] for step in range(steps + 1)]
    write_poses(petrel.folder, poses[:-1])
    decays = np.random.default_rng(1).uniform((-10, -10, -72), (10, 10, 72), (1_500_000, 3))
    columns = posed_scans(lambda moved, seed: cylinder_scan(moved, 50, 48, 0, seed), decays, poses)
    settings = cylinder(50, 48), grid((8, 8, 28), 6), MOTION
    image = recon(petrel, columns, *settings, "algorithm={iterations=2; subsets=4;}").image
    quarters = image.values[4:-4].reshape(4, -1).sum(axis=1)
    assert quarters == pytest.approx(len(decays) * 30 / 144, rel=0.035)  # each has 1% of noise
    assert quarters.mean() == pytest.approx(len(decays) * 30 / 144, rel=0.01)


def test_the_manual_puts_its_point_where_it_says(petrel):
    page = (ROOT / "docs" / "motion.md").read_text()
    (petrel.folder / "poses.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    points = re.search(
        r"point \((.*?)\) of the image lies at \((.*?)\) from 60 s", " ".join(page.split())
    ).groups()
    own_mm, moved_mm = (np.array(point.split(","), float) for point in points)
    before, after = (cylinder_scan(ball(4000, at, 2), 80, 100) for at in (own_mm, moved_mm))
    columns = join(
        [
            scan | {"time": np.linspace(start_s, start_s + 60, len(scan["x1"]), endpoint=False)}
            for scan, start_s in ((before, 0), (after, 60))
        ]
    )
    image = recon(
        petrel, columns, cylinder(80, 100), grid((9, 9, 9), 4, own_mm.tolist()), MOTION
    ).image
    total, center_mm = source_near(image, own_mm, 7)
    assert total == pytest.approx(8000, rel=0.05)
    assert center_mm == pytest.approx(own_mm, abs=0.2)


@pytest.fixture
def timed(tmp_path):
    """The small scan, over 60 s."""
    write_scan(tmp_path / "scan.h5", scan_columns() | {"time": np.arange(600) / 10}, duration_s=60)
    (tmp_path / "scan.cfg").write_text(SETTINGS)


def run(petrel, *settings, output="image.h5"):
    """Gives the image and the sensitivity."""
    petrel("recon", "scan.cfg", "-o", output, *sets(*settings))
    return [read_image(petrel.folder / output, name).values for name in ("image", "sensitivity")]


@pytest.mark.usefixtures("timed")
@pytest.mark.parametrize("steps", [2, 12])
def test_the_sensitivity_weighs_each_pose_by_its_decays(petrel, steps):
    """Whole voxels along z, so that each pose's sensitivity is the still one, shifted."""
    tall = "image.size=[12, 10, 40]"
    _, still = run(petrel, tall)
    times_s = np.linspace(0, 60, steps + 1)
    write_poses(petrel.folder, [[times_s[step], 0, 0, 4 * step, 0, 0, 0] for step in range(steps)])
    _, moving = run(petrel, tall, MOTION, "corrections.isotope=Rb-82")
    shares = np.diff(2 ** (-times_s / 76.38))
    shifted = [np.roll(still, -step, axis=0) for step in range(steps)]
    assert relative_l2(moving, np.average(shifted, axis=0, weights=shares)) < 0.005


@pytest.mark.usefixtures("timed")
def test_what_only_a_short_pose_sees_has_no_noise(petrel):
    """It lasts for a thousandth of the scan."""
    tall = "image.size=[12, 10, 40]"
    _, still = run(petrel, tall)
    poses = [[5 * step, 0, 0, 0.4 * step, 0, 0, 0] for step in range(12)]
    write_poses(petrel.folder, [*poses, [59.94, 0, 0, -56, 0, 0, 0]])
    _, moving = run(petrel, tall, MOTION)
    assert moving[29:39] == pytest.approx(0.001 * still[15:25], rel=0.002)


@pytest.mark.usefixtures("timed")
def test_each_frame_has_its_own_sensitivity_and_it_can_be_reused(petrel):
    still, at_rest = run(petrel, "frames=([0, 20])")
    write_poses(petrel.folder, [[0] * 7, [30, 0, 0, 4, 0, 0, 0]])
    settings = MOTION, "frames=([0, 20], [20, 40], [40, 60], [70, 80], [10, 20])"
    images, sensitivities = run(petrel, *settings, output="first.h5")
    assert relative_l2(images[0], still[0]) < 1e-4
    assert relative_l2(sensitivities[4], at_rest) < 1e-4
    assert relative_l2(sensitivities[2, :-1], at_rest[1:]) < 1e-4
    assert relative_l2(sensitivities[1], (sensitivities[0] + sensitivities[2]) / 2) < 1e-4
    assert not images[3].any()

    again = run(petrel, *settings, "sensitivity=first.h5")
    assert (again[0].tobytes(), again[1].tobytes()) == (images.tobytes(), sensitivities.tobytes())
    reuse = "recon", "scan.cfg", *sets(*settings, "sensitivity=first.h5")
    for change in "frames=5x12", "corrections.motion=none", "corrections.isotope=O-15":
        assert "another correction" in petrel.refuses(BAD_SETTINGS, *reuse, "--set", change)
    write_poses(petrel.folder, [[0] * 7, [31, 0, 0, 4, 0, 0, 0]])
    assert "another correction" in petrel.refuses(BAD_SETTINGS, *reuse)


@pytest.mark.usefixtures("timed")
def test_same_bytes_for_any_threads_and_memory(petrel):
    write_poses(petrel.folder, np.arange(30)[:, None] * [2, 0.1, -0.2, 0.1, 0.5, -0.3, 3])
    settings = MOTION, "frames=2x30", "corrections.randoms=delayed"
    first, _ = run(petrel, *settings)
    petrel("recon", "scan.cfg", *sets(*settings), "--threads", 3, "--memory", "1M")
    assert read_image(petrel.folder / "image.h5").values.tobytes() == first.tobytes()


TABLE = "time,x,y,z,rx,ry,rz\n0,0,0,0,0,0,0\n30,1.5,-2,0,0,0,90\n"
AS_SAVED = {
    "Windows": ("\ufeff" + TABLE.replace("\n", "\r\n")).encode(),
    "German": TABLE.replace(",", ";").replace(".", ",").encode(),
    "tabs and no last line end": TABLE.replace(",", "\t").strip().encode(),
    "title and empty rows": ("Head tracker\n\n" + TABLE + ",,,,,,\n\n").encode(),
    "no header": TABLE.split("\n", 1)[1].replace(",", " ").encode(),
    "some columns, reordered": b'"RZ","y","X","Time"\n0,0,0,0\n90,-2,1.5,30\n',
    "other units": b"t [ms],tx_cm,ty (m),rot_z/rad\n0,0,0,0\n3e4,0.15,-0.002,1.5707963267949\n",
    "a further column": TABLE.replace("\n", ",7\n").replace("rz,7", "rz,quality").encode(),
    "a late first row": TABLE.replace("\n0,", "\n12,").encode(),
}


@pytest.mark.host
@pytest.mark.usefixtures("timed")
def test_tables_as_people_save_them_give_the_same_image(petrel):
    (petrel.folder / "poses.csv").write_text(TABLE)
    clean, _ = run(petrel, MOTION)
    for form, content in AS_SAVED.items():
        (petrel.folder / "poses.csv").write_bytes(content)
        assert relative_l2(run(petrel, MOTION)[0], clean) < 1e-5, form


@pytest.mark.usefixtures("timed")
@pytest.mark.parametrize(
    ("table", "words"),
    [
        (TABLE.replace("-2", "nan"), "poses.csv:3: y is nan"),
        (TABLE.replace("-2", "n/a"), 'poses.csv:3: column 3 (y) is "n/a"'),
        (TABLE.replace("-2", ""), "poses.csv:3: column 3 (y) is empty"),
        (TABLE.replace(",0,90", ""), "the row may be cut off"),
        (TABLE.replace("30,", "0,"), "poses.csv:3: the time 0 s is not after"),
        (TABLE.replace("30,", "1.7e9,"), "of the start of the scan"),
        (TABLE.replace("rz", "yaw"), "what is yaw"),
        (TABLE.replace("time", "frame"), "time"),
        ("0 0 0 0 0 0\n", "start the table with the row"),
        (TABLE.split("\n")[0], "no row of numbers"),
    ],
)
def test_a_bad_table_is_refused(petrel, table, words):
    (petrel.folder / "poses.csv").write_text(table)
    assert words in petrel.refuses(BAD_DATA, "recon", "scan.cfg", "--set", MOTION)


@pytest.mark.usefixtures("scan")
def test_motion_needs_times(petrel):
    (petrel.folder / "poses.csv").write_text(TABLE)
    assert "time column" in petrel.refuses(BAD_DATA, "recon", "scan.cfg", "--set", MOTION)


@pytest.mark.usefixtures("timed")
def test_poses_on_another_clock_give_a_warning(petrel):
    for time, warned in ("30,", False), ("30000,", True):
        (petrel.folder / "poses.csv").write_text(TABLE.replace("30,", time))
        stderr = petrel("recon", "scan.cfg", "--dry-run", "--set", MOTION).stderr
        assert ("meets only 1 of the 2 poses" in stderr) == warned
