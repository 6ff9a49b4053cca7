"""Options, help, the summary, progress and signals."""

import contextlib
import os
import pty
import re
import resource
import signal
import subprocess
import time

import pytest

from helpers import CANNOT_CREATE, CANNOT_WRITE, NO_DEVICE, USAGE, command_line, sets
from small_scan import reconstruct

pytestmark = [pytest.mark.host, pytest.mark.usefixtures("scan")]

NO_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
LONG_RUN = ["recon", "scan.cfg", *sets("algorithm.iterations=1e6")]


def test_version(petrel):
    assert re.fullmatch(r"petrel \d+\.\d+\.\d+\n", petrel("--version").stdout)


def test_the_word_help_lists_the_commands(petrel):
    assert petrel("help").stdout == petrel("--help").stdout


def test_every_command_has_help_with_an_example(petrel):
    commands = re.findall(r"^  (\w+) ", petrel("--help").stdout, re.MULTILINE)
    assert {"recon", "info", "compare"} <= set(commands)
    for command in commands:
        assert f"Example:\n  petrel {command}" in petrel(command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "no command"),
        ("reocn", "the nearest is recon"),
        ("recon scan.cfg --fast", "unknown option --fast"),
        ("recon scan.cfg -x", "unknown option -x"),
        ("recon scan.cfg -o", "--output needs its FILE"),
        ("recon scan.cfg --quiet=yes", "--quiet takes no value"),
        ("recon scan.cfg more.cfg", 'unexpected argument "more.cfg"'),
        ("recon scan.cfg --threads 0", "--threads must be a whole number"),
        ("recon scan.cfg --threads 1.5", "--threads must be a whole number"),
        ("recon scan.cfg --memory lots", "a size like 64M"),
        ("recon scan.cfg --memory 64X", "a size like 64M"),
        ("recon scan.cfg --device gpu", "auto, cpu, cuda or cuda:N"),
        ("recon scan.cfg --device cuda:-1", "auto, cpu, cuda or cuda:N"),
        ("recon scan.cfg --set iterations", "KEY=VALUE"),
        ("compare image.h5", "too few arguments"),
    ],
)
def test_bad_usage(petrel, arguments, words):
    assert words in petrel.refuses(USAGE, *arguments.split())


@pytest.mark.parametrize("size", ["64M", "1.5GiB", "64mb", "100000000"])
def test_memory_sizes(petrel, size):
    assert reconstruct(petrel, "--memory", size) == reconstruct(petrel)


def test_only_auto_falls_back_to_the_cpu(petrel):
    petrel.refuses(NO_DEVICE, "recon", "scan.cfg", "--device", "cuda", env=NO_GPU)
    petrel.refuses(NO_DEVICE, "recon", "scan.cfg", "--device", "cuda:999")
    stderr = petrel("recon", "scan.cfg", "--device", "auto", env=NO_GPU).stderr
    assert stderr.count("using the CPU: ") == 1


def test_summary(petrel):
    summary = petrel("recon", "scan.cfg").stdout
    assert "540 projected, 60 delayed" in summary
    assert "2 iterations x 1 subset\n" in summary
    assert "on, 300 ps" in summary
    assert "off: attenuation, normalization, randoms, scatter, decay" in summary
    assert re.search(r"read [\d.]+, sensitivity [\d.]+, .* write [\d.]+", summary)


def test_quiet_says_nothing(petrel):
    process = petrel("recon", "scan.cfg", "--quiet")
    assert process.stdout + process.stderr == ""


def test_progress_in_a_log_is_a_few_plain_lines(petrel):
    stderr = petrel("recon", "scan.cfg", *sets("algorithm.iterations=100")).stderr
    assert 0 < len(stderr.splitlines()) < 40
    assert "\033" not in stderr


@pytest.mark.skipif(not os.path.exists("/dev/pts/ptmx"), reason="no terminals, as in a bare chroot")
def test_progress_on_a_terminal_shows_the_time_left(tmp_path):
    terminal, program_side = pty.openpty()
    shown = b""
    with subprocess.Popen(command_line(*LONG_RUN), cwd=tmp_path, stderr=program_side) as process:
        os.close(program_side)
        with contextlib.suppress(OSError):  # the program has ended
            while not re.search(rb"\d:\d\d left", shown):
                shown += os.read(terminal, 4096)
        process.kill()
    os.close(terminal)
    assert re.search(rb"\r[^\r]+\[[# ]+\] +\d+% +\d+:\d\d left", shown)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGPIPE])
def test_a_fatal_signal_leaves_no_trace(petrel, tmp_path, number):
    before = petrel.files()
    with subprocess.Popen(
        command_line(*LONG_RUN),
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        process.stderr.readline()
        temporaries = list(tmp_path.glob(".image.h5.*"))
        process.send_signal(number)
        process.communicate()
    assert len(temporaries) == 1
    assert not (tmp_path / "image.h5.checkpoint").exists()
    assert process.returncode == -number
    assert petrel.files() == before


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("nowhere/image.h5", "folder does not exist"),
        ("scan.h5/image.h5", "Not a directory"),
        (".", "it is a folder"),
        ("pipe", "not a regular file"),
    ],
)
def test_an_unwritable_output_is_refused_before_the_work(petrel, tmp_path, output, words):
    os.mkfifo(tmp_path / "pipe")
    assert words in petrel.refuses(CANNOT_CREATE, *LONG_RUN, "-o", output)


@pytest.mark.parametrize("limit_bytes", [100, 9000, 14000])
@pytest.mark.parametrize("save_every", [0, 1])
def test_a_full_disk_spares_the_earlier_output(petrel, limit_bytes, save_every):
    message = petrel.refuses(
        CANNOT_WRITE,
        *["recon", "scan.cfg", *sets(f"algorithm.save_every={save_every}")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes)),
    )
    assert re.search("image.h5.*: File too large", message)


def close_stdout():
    os.close(1)


def fill_stdout():
    os.dup2(os.open("/dev/full", os.O_WRONLY), 1)


def test_no_file_takes_the_place_of_a_closed_stream(tmp_path):
    words = command_line(*LONG_RUN)
    with subprocess.Popen(words, cwd=tmp_path, preexec_fn=lambda: os.closerange(0, 3)) as process:
        try:
            while process.poll() is None and not list(tmp_path.glob(".image.h5.*")):
                time.sleep(0.01)
            streams = [os.readlink(f"/proc/{process.pid}/fd/{number}") for number in range(3)]
        finally:
            process.kill()
    assert streams == [os.devnull] * 3


@pytest.mark.parametrize("spoil", [close_stdout, fill_stdout])
@pytest.mark.parametrize(
    "command",
    [
        "recon scan.cfg",
        "simulate scan.cfg --set phantom=points --set simulation.events=10",
        "import text lines.csv",
    ],
)
def test_a_lost_summary_is_no_failure(petrel, tmp_path, command, spoil):
    (tmp_path / "lines.csv").write_text("x1,y1,z1,x2,y2,z2\n-50,0,0,50,0,0\n")
    stderr = petrel(*command.split(), "-o", "new.h5", preexec_fn=spoil).stderr
    assert "warning: cannot write to stdout" in stderr
    petrel("info", "new.h5")


@pytest.mark.parametrize("spoil", [close_stdout, fill_stdout])
@pytest.mark.parametrize("command", ["info scan.h5", "recon scan.cfg --dry-run", "recon --help"])
def test_lost_results_are_a_failure(petrel, command, spoil):
    assert "stdout" in petrel.refuses(CANNOT_WRITE, *command.split(), preexec_fn=spoil)


@pytest.mark.parametrize("spoil", [close_stdout, fill_stdout])
def test_lost_findings_leave_no_report(petrel, spoil):
    petrel("recon", "scan.cfg")
    validate = "validate", "image.h5", "--truth", "image.h5", "--report", "report.html"
    assert "stdout" in petrel.refuses(CANNOT_WRITE, *validate, preexec_fn=spoil)


def test_an_output_that_is_a_link_stays_one(petrel, tmp_path):
    (tmp_path / "link.h5").symlink_to("image.h5")
    reconstruct(petrel, "-o", "link.h5")
    assert (tmp_path / "link.h5").is_symlink()


def test_a_private_output_stays_private(petrel, tmp_path):
    (tmp_path / "image.h5").chmod(0o600)
    reconstruct(petrel)
    assert (tmp_path / "image.h5").stat().st_mode & 0o777 == 0o600


def test_messages_hold_no_control_characters(petrel):
    assert '"a?[2Jb"' in petrel.refuses(USAGE, "a\033[2Jb")
