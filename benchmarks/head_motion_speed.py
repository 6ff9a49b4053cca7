"""Times petrel motion, and the reconstruction after it, on ten minutes of a brain with 2e8 prompts.

    python3 benchmarks/head_motion_speed.py build/petrel FOLDER

The head is simulated for 12 s in each of five poses, and goes through them ten times. The scan
stays in FOLDER, and needs 5 GB. Put `taskset -c 0,1` in front to see what two cores do.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np

import job_scans as scans

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/support"))

from drawn_bodies import Poses

ROUNDS, HELD_S = 10, 12
POSES = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [2, -1, 1, 1, 0, -1],
        [6, -4, 5, 3, -2, 6],
        [-8, 5, -6, -5, 4, -3],
        [-7, 5, -6, -5, 4, -3],
    ]
)


def simulate(program, number):
    shift_mm, rotation_deg = POSES[number].reshape(2, 3).tolist()
    simulation = f"""events = 4e6; duration_s = {HELD_S}; seed = {number + 1};
                     shift_mm = {shift_mm}; rotation_deg = {rotation_deg};"""
    settings = scans.CLINICAL + 'phantom = "brain";'
    return scans.corrected(program, f"pose{number}", settings, simulation)


def read_column(number, name):
    with h5py.File(f"pose{number}.h5") as file:
        return file["events"][name][:]


def join_scans(path):
    shutil.copy("pose0.h5", "unfinished.h5")
    with h5py.File("unfinished.h5", "r+") as file:
        events = file["events"]
        events.attrs["duration_s"] = float(ROUNDS * len(POSES) * HELD_S)
        for name in list(events):
            parts = [read_column(number, name) for number in range(len(POSES))] * ROUNDS
            attributes = dict(events[name].attrs)
            del events[name]
            column = events.create_dataset(name, (sum(map(len, parts)),), parts[0].dtype)
            column.attrs.update(attributes)
            first = 0
            for turn, part in enumerate(parts):
                column[first : first + len(part)] = part + HELD_S * turn if name == "time" else part
                first += len(part)
    Path("unfinished.h5").rename(path)


def main():
    program, folder = os.path.abspath(sys.argv[1]), Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    arguments, *_ = [simulate(program, number) for number in range(len(POSES))]
    if not Path("brain.h5").exists():
        join_scans("brain.h5")
    arguments += ["--events", "brain.h5", "--set", "corrections.motion=poses.csv", "--quiet"]
    for command, output in ("motion", "poses.csv"), ("recon", "image.h5"):
        start = time.perf_counter()
        subprocess.run([program, command, *arguments, "-o", output], check=True)
        print(f"{command}: {time.perf_counter() - start:.1f} s", flush=True)
    truth = Poses(np.tile(POSES.repeat(HELD_S, axis=0), (ROUNDS, 1)))
    print(f"the worst pose is {Poses.read('poses.csv').errors_mm(truth).max():.2f} mm off")


if __name__ == "__main__":
    main()
