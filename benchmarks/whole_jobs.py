"""Times whole jobs at their real size, from the start of the process to its end.

    python3 benchmarks/whole_jobs.py build/petrel FOLDER [JOB...] [--against OTHER_PETREL]

The first program simulates the scans, which stay in FOLDER for the next time. It needs 16 GB.
"""

import argparse
import collections
import dataclasses
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import h5py

import job_scans as scans

IMAGES = Path("images")
MOST_HASHED_VOXELS = 10**7


@dataclasses.dataclass
class Job:
    scan: Callable
    settings: tuple = ()
    options: tuple = ()
    device: str = "cuda"
    cores: int = 0  # to which the process is bound, as by Slurm; 0: all
    ranks: int = 1
    beside: str = ""  # a job whose time this one's is given as a multiple of
    compared: bool = True  # False if it asks for what the first releases lack

    def changed(self, *settings, **fields):
        return dataclasses.replace(self, settings=self.settings + settings, **fields)


def cylinder(rows, **arguments):
    return functools.partial(scans.cylinder, rows=int(rows), **arguments)


STATIC = Job(scans.nema)
FRAMES = STATIC.changed('frames="60x2"', "algorithm={iterations=3; subsets=8;}")
SMALL_FRAMES = STATIC.changed(
    'frames="1200x0.1"',
    "algorithm={iterations=10;}",
    "model={}",
    'corrections={attenuation="nema.mu.h5";}',
    "image={size=[64,64,40]; voxel_mm=5.0;}",
)
DEEP_CRYSTALS = STATIC.changed("scanner=ge-discovery-mi-lyso", compared=False)
USUAL_JOBS = {
    "static": STATIC,
    "frames": FRAMES,
    "negative": FRAMES.changed("algorithm={iterations=24; negative_voxels=true;}"),
    "small-frames": SMALL_FRAMES,
    "poses": Job(scans.moving_nema),
    "total-body": Job(scans.total_body),
    "billion": Job(cylinder(1e9)),
    "one-core": Job(scans.coarse_nema, ('frames="20x6"',), device="cpu", cores=1),
    "static-2-cores": STATIC.changed(cores=2, beside="static", compared=False),
    "frames-2-cores": FRAMES.changed(cores=2, beside="frames", compared=False),
    "batch": Job(scans.nema_batch, compared=False),
    "compressed": SMALL_FRAMES.changed(
        "image.compression=gzip", beside="small-frames", compared=False
    ),
}
SHORT_CPU_JOB = Job(cylinder(4e6), ("algorithm={iterations=2; subsets=4;}",), ("--threads", "1"))
JOBS = {
    **USUAL_JOBS,
    "replicates": STATIC.changed("replicates.count=20", beside="static", compared=False),
    "deep-crystals": DEEP_CRYSTALS,
    "scanner-psf": DEEP_CRYSTALS.changed('model={resolution="scanner";}', beside="deep-crystals"),
    "uncorrected": Job(cylinder(4e7)),
    "points": Job(cylinder(4e7, points=True)),
    "large-grid": Job(cylinder(4e7), ("image={size=[500,500,500]; voxel_mm=0.8;}",)),
    "memory-1e7": Job(cylinder(1e7)),
    "memory-1e7-256M": Job(cylinder(1e7), options=("--memory", "256M")),
    "memory-1e7-64M": Job(cylinder(1e7), options=("--memory", "64M")),
    "memory-1e8": Job(cylinder(1e8)),
    "memory-1e8-256M": Job(cylinder(1e8), options=("--memory", "256M")),
    **{f"gpu-ranks-{count}": Job(cylinder(4e7), ranks=count) for count in (1, 2, 4)},
    **{
        f"cpu-ranks-{count}": SHORT_CPU_JOB.changed(device="cpu", ranks=count)
        for count in (1, 2, 4, 8, 16)
    },
}
# A child's peak memory starts at its parent's, so a small process between them measures.
MEASURE = """
import json, os, resource, subprocess, sys, time
cores, limit_s, *command = sys.argv[1:]
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores) or None])
start = time.perf_counter()
code = subprocess.run(["timeout", "--kill-after=5", limit_s, *command]).returncode
seconds = time.perf_counter() - start
peak_mib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10
print(json.dumps({"code": code, "seconds": seconds, "peak_mib": peak_mib}))
"""


class JobError(Exception):
    pass


@dataclasses.dataclass
class Run:
    seconds: float
    peak_mib: int
    summaries: list

    def stages(self):
        """Of one scan. What the summary's total leaves of the process's time is "outside"."""
        stages = collections.Counter()
        for summary in self.summaries:
            stages.update(summary["seconds"])
        stages["outside"] = self.seconds - stages.pop("total")
        return {name: seconds / len(self.summaries) for name, seconds in stages.items()}


def run_once(program, job, scan, limit_s):
    shutil.rmtree(IMAGES, ignore_errors=True)
    IMAGES.mkdir()
    launcher = ["mpirun", "-n", str(job.ranks), "--bind-to", "none", "--oversubscribe"]
    command = [*(launcher if job.ranks > 1 else []), program, "recon", *scan, *job.options]
    command += ["-o", f"{IMAGES}/{{}}.h5", "--device", job.device, "--log", "json"]
    command += ["--threads", str(job.cores)] if job.cores else []
    command += [word for setting in job.settings for word in ("--set", setting)]
    measuring = [sys.executable, "-c", MEASURE, str(job.cores), str(limit_s), *command]
    process = subprocess.run(measuring, capture_output=True, text=True, check=True)
    *summaries, measured = (json.loads(x) for x in process.stdout.splitlines() if x[:1] == "{")
    if code := measured.pop("code"):
        last_words = process.stderr.strip().rpartition("\n")[2]
        raise JobError(f"over {limit_s:g} s" if code == 124 else f"exit {code}: {last_words}")
    return Run(**measured, summaries=summaries)


def median_run(program, job, scan, options):
    runs = [run_once(program, job, scan, options.limit) for _ in range(options.runs)]
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def describe_output(run):
    path = Path(run.summaries[0]["output"])
    words = [f"peak {run.peak_mib} MiB", f"file {path.stat().st_size / 1e6:.0f} MB"]
    with h5py.File(path) as file:
        if file["image"].size <= MOST_HASHED_VOXELS:
            words.append(f"image {hashlib.sha256(file['image'][:]).hexdigest()[:8]}")
    if len(run.summaries) > 1:
        words.append(f"{3600 * len(run.summaries) / run.seconds:.0f} scans an hour")
    return words


def measure(name, options, times):
    job = JOBS[name]
    scan = job.scan(options.program)
    run = median_run(options.program, job, scan, options)
    times[name] = run.seconds
    stages = ", ".join(f"{key} {value:.2f}" for key, value in run.stages().items() if value >= 5e-3)
    notes = describe_output(run)
    if job.beside in times:
        notes.append(f"{run.seconds / times[job.beside]:.2f} times {job.beside}")
    other = speed_up = ""
    if options.against and job.compared:
        try:
            other_s = median_run(options.against, job, scan, options).seconds
            other, speed_up = f"{other_s:.2f}", f"{other_s / run.seconds:.1f}"
        except JobError as failure:
            notes.append(f"the other: {failure}")
    return f"{run.seconds:.2f}", other, speed_up, stages, ", ".join(notes)


def print_row(name, seconds, other, speed_up, stages, notes):
    print(
        f"| {name:15} | {seconds:>7} | {other:>8} | {speed_up:>8} | {stages} | {notes} |",
        flush=True,
    )


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"jobs: {' '.join(JOBS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("program", type=os.path.abspath)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", help=f"default: the first {len(USUAL_JOBS)}")
    parser.add_argument("--against", type=os.path.abspath, help="a second program to time")
    parser.add_argument("--runs", type=int, default=3, help="of which the median counts")
    parser.add_argument("--limit", type=float, default=300, help="seconds for one run")
    options = parser.parse_intermixed_args()
    if unknown := set(options.jobs) - JOBS.keys():
        parser.error(f"there is no job {min(unknown)}")
    return options


def main():
    options = parse_options()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(options.folder)
    print_row("Job", "Time, s", "Other, s", "Speed-up", "Stages, s", "Notes")
    print("|---|---|---|---|---|---|")
    names = options.jobs or list(USUAL_JOBS)
    times = {}
    for name in names:
        try:
            print_row(name, *measure(name, options, times))
        except JobError as failure:
            print_row(name, "", "", "", "", failure)
    shutil.rmtree(IMAGES, ignore_errors=True)
    return 0 if times.keys() >= set(names) else 1


if __name__ == "__main__":
    sys.exit(main())
