"""Events from bodies that are drawn on a grid, made in NumPy with nothing of petrel's."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from helpers import point_columns, write_image
from simulated import FWHM_PER_SIGMA, MM_PER_PS, cylinder_scanner

RADIUS_MM, LENGTH_MM, FWHM_PS = 300, 240, 300
SCANNER = cylinder_scanner(RADIUS_MM, LENGTH_MM, f"tof_fwhm_ps = {FWHM_PS}; window_ps = 4000;")
VOXEL_MM = 3
Z, Y, X = np.meshgrid(*(VOXEL_MM * (np.arange(n) - n / 2 + 0.5) for n in (90, 84, 72)),
                      indexing="ij", sparse=True)  # fmt: skip
HEAD_MM = np.array([76, 94, 80])


def ellipsoid(half_mm, center_mm=(0, 0, 0)):
    x, y, z = (
        (at - middle) / half
        for at, middle, half in zip((X, Y, Z), center_mm, np.ones(3) * half_mm, strict=True)
    )
    return x**2 + y**2 + z**2 < 1


def brain():
    """The activity of a scalp, white matter and folded gray matter, as three volumes."""
    white = ellipsoid(HEAD_MM - 18)
    for direction in np.random.default_rng(0).normal(size=(40, 3)):
        white &= ~ellipsoid(9, (HEAD_MM - 22) * direction / np.linalg.norm(direction))
    for side in -1, 1:
        white &= ~ellipsoid([6, 18, 10], (26 * side, -10, -4))
    white &= (abs(X) > 5) | (Z < 20)
    scalp = ellipsoid(HEAD_MM) & ~ellipsoid(HEAD_MM - 6)
    return 1.0 * scalp, 1.0 * white, 4.0 * (ellipsoid(HEAD_MM - 12) & ~white)


def tilted_brain():
    """As in a real head, the scalp is faint and the brain is not concentric with it."""
    scalp, white, gray = brain()
    tilted = ndimage.rotate(white + gray, 7, axes=(0, 1), reshape=False, order=1)
    return 0.6 * scalp + np.roll(tilted, 1, axis=0)


def chords_mm(points, directions, half_mm):
    start, slope = points / half_mm, directions / half_mm
    a, b, c = (
        np.einsum("ij,ij->i", *pair) for pair in ((slope,) * 2, (start, slope), (start,) * 2)
    )
    return 2 * np.sqrt(np.maximum(b * b - a * (c - 1), 0)) / a


@dataclass
class Poses:
    """Rows of x, y, z, rx, ry, rz."""

    rows: np.ndarray

    @classmethod
    def read(cls, path):
        return cls(np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:])

    def place(self, index, points):
        turn = Rotation.from_euler("xyz", self.rows[index, 3:], degrees=True)
        return points @ turn.as_matrix().T + self.rows[index, :3]

    def errors_mm(self, truth):
        """For each pose, the RMS over six points that lie 70 mm from the center."""
        points = 70 * np.vstack([np.eye(3), -np.eye(3)])
        misses = [self.place(i, points) - truth.place(i, points) for i in range(len(truth.rows))]
        return np.sqrt(np.mean(np.sum(np.square(misses), axis=2), axis=1))


AT_REST = Poses(np.zeros((1, 6)))


def draw_events(rng, activity, count, water_mm=HEAD_MM, poses=AT_REST, index=0):
    """About `count` true events through an ellipsoid of water, and 60% more as haze and randoms."""
    tries = 8 * count
    voxels = np.repeat(
        np.arange(activity.size), rng.poisson(activity * (tries / activity.sum())).ravel()
    )
    z, y, x = np.unravel_index(voxels, activity.shape)
    own = np.c_[X.ravel()[x], Y.ravel()[y], Z.ravel()[z]]
    own += VOXEL_MM * (rng.random(own.shape) - 0.5)
    rise, angle = rng.uniform(-0.4, 0.4, len(own)), rng.uniform(0, 2 * np.pi, len(own))
    flat = np.sqrt(1 - rise**2)
    directions = np.c_[flat * np.cos(angle), flat * np.sin(angle), rise]
    own_axes = poses.place(index, np.eye(3)) - poses.rows[index, :3]
    chords = chords_mm(own, directions @ own_axes.T, water_mm)
    kept = rng.permutation(np.flatnonzero(rng.random(len(own)) < 1.6 * np.exp(-0.0096 * chords)))
    points, directions = poses.place(index, own[kept]), directions[kept]

    kind = rng.choice(3, (len(kept), 1), p=[0.625, 0.175, 0.2])
    points += rng.normal(size=points.shape) * np.where(kind == 0, 1.6, 35)
    points = np.where(kind == 2, rng.uniform(-1, 1, points.shape) * [200, 200, 120], points)
    a, b = np.sum(directions[:, :2] ** 2, axis=1), np.sum((points * directions)[:, :2], axis=1)
    root = np.sqrt(np.maximum(b * b - a * (np.sum(points[:, :2] ** 2, axis=1) - RADIUS_MM**2), 0))
    ends = [points + directions * ((side * root - b) / a)[:, None] for side in (-1, 1)]
    tof_ps = b / a / MM_PER_PS + rng.normal(0, FWHM_PS / FWHM_PER_SIGMA, len(b))
    seen = (np.maximum(abs(ends[0][:, 2]), abs(ends[1][:, 2])) < LENGTH_MM / 2) & (root > 0)
    rows = np.flatnonzero(seen)[: int(1.6 * count)]
    return point_columns(ends[0][rows], ends[1][rows], tof=tof_ps[rows].astype(np.float32))


def write_map(path, matter, shift_mm=(0, 0, 0)):
    origin_mm = np.add([X.min(), Y.min(), Z.min()], shift_mm)
    write_image(path, 0.096 * matter, VOXEL_MM, origin_mm, units="1/cm")


def vessels():
    return ellipsoid([5, 5, 40], (0, 60, 5)) | ellipsoid([4, 4, 25], (25, -10, -35))


def spreading_tracer(seconds):
    """For each second, a brain whose cortex fills, sooner on one side, while its vessels empty."""
    scalp, white, gray = brain()
    for early in np.exp(-3 * (np.arange(seconds) + 0.5) / seconds):
        uptake = (1 - 0.6 * early) * (1 + 0.5 * early * np.tanh(Y / 40))
        yield scalp + white + uptake * gray + 20 * early * vessels()


def bolus(seconds):
    """For each second, a brain whose vessels have nearly all the activity at first."""
    for share in (np.arange(seconds) + 0.5) / seconds:
        yield -np.expm1(-3 * share) * sum(brain()) + 1000 * share * np.exp(-12 * share) * vessels()


def draw_seconds(activities, counts, poses):
    """A scan with an activity, a count of true events and a pose for each second."""
    rng = np.random.default_rng(1)
    parts = []
    for second, (activity, count) in enumerate(zip(activities, counts, strict=True)):
        part = draw_events(rng, activity, count, poses=poses, index=second)
        parts.append(part | {"time": second + np.sort(rng.random(len(part["tof"])))})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def move_lines(ends_mm, seconds, poses):
    """The columns of a still scan's lines, had the object been in each second's pose."""
    moved = np.array(ends_mm, np.float32)
    for second in range(len(poses.rows)):
        moved[:, seconds == second] = poses.place(second, moved[:, seconds == second])
    return point_columns(*moved)
