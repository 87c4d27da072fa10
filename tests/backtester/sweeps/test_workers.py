"""The same figures wherever a sweep runs, and whatever befalls it."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import backtester
from backtester import InputError, Strategy
from backtester.models.fifa_rank import FifaRank
from backtester.sweeps import job, pools, runner
from odds_data.simulated import simulated_world
from tests.commands import command

PLUGINS = """
import os, time
from pathlib import Path
from backtester import Model, Strategy
from sweep_neighbour import CHANCES, NOTES

seen = []  # Module state must not pass from one variant to the next.

class Fixed(Model):
    def predict(self, fixture):
        (Path(NOTES) / "forecasts").open("a").write(".")
        return CHANCES

class Value(Strategy):
    stake: float = 1.0

    def stakes(self, market, account):
        if not seen:
            (Path(NOTES) / f"ran-{os.getpid()}").open("a").write(".")
            for trap in Path(NOTES).glob(f"*-at-{self.stake:g}"):
                trap.rename(trap.with_name(f"caught-{trap.name}-{os.getpid()}"))
                if trap.name.startswith("fail"):
                    raise KeyError("oops")
                time.sleep(0.6 if trap.name.startswith("pause") else 60)
        seen.append(market)
        return {offer: self.stake / len(seen) ** 0.1 for offer in market.offers if offer.edge > 0}
"""
ARGUMENTS = (
    "sweep matches.csv --model elo --model mine.py:Fixed --strategy mine.py:Value:stake=1..6/6 "
    "--strategy kelly:fraction=0.1..0.5/5 --json"
)
START = [sys.executable, "-c", "from backtester.cli.app import main; main()"]


@pytest.fixture
def notes(tmp_path, monkeypatch):
    """The user's folder becomes the working one. The plug-ins leave notes, and find traps, in this other."""
    folder, notes = tmp_path / "user", tmp_path / "notes"
    folder.mkdir(), notes.mkdir()
    (folder / "mine.py").write_text(PLUGINS)
    (folder / "sweep_neighbour.py").write_text(f"CHANCES, NOTES = (0.45, 0.25, 0.3), {str(notes)!r}")
    matches = simulated_world(rounds=12).matches["kickoff", "home", "away", "home_score", "away_score"]
    matches.with_columns(home_odds=2.4, draw_odds=3.5, away_odds=3.1).write_csv(folder / "matches.csv")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield notes
    sys.modules.pop("sweep_neighbour", None)


@pytest.fixture
def expected(notes):
    record = command(f"{ARGUMENTS} --jobs 1").json
    for note in notes.iterdir():
        note.unlink()
    return record


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def workers_of(notes):
    return {int(note.name[4:]) for note in notes.glob("ran-*")}


def sweep_and_kill_a_worker(notes, flags):
    """The worker that springs the trap sleeps in the middle of a variant, and is killed there."""
    (notes / "pause-at-1").touch()
    (notes / "sleep-at-4").touch()
    killed = []

    def kill():
        wait_until(lambda: list(notes.glob("caught-sleep-*")))
        killed.append(int(next(notes.glob("caught-sleep-*")).name.rpartition("-")[2]))
        os.kill(killed[0], signal.SIGKILL)

    killer = threading.Thread(target=kill, daemon=True)
    killer.start()
    record = command(f"{ARGUMENTS} {flags}").json
    assert killed and len(workers_of(notes) - {os.getpid()}) >= 2
    return record


def test_plugin_rows_equal_their_runs(expected):
    row = expected["runs"][13]
    single = backtester.run("matches.csv", "mine.py:Fixed", "mine.py:Value:stake=3").figures
    assert row == single | {"p_value": row["p_value"]}


def test_two_cores(expected, notes):
    assert command(f"{ARGUMENTS} --jobs 2").json == expected
    assert (notes / "forecasts").stat().st_size == 120


def test_a_local_worker_is_killed(expected, notes):
    assert sweep_and_kill_a_worker(notes, "--jobs 2") == expected


def test_an_object_goes_to_the_workers_and_crashing_them_ends_the_sweep(monkeypatch):
    class Crashes(Strategy):
        def stakes(self, market, account):
            os._exit(1)

    monkeypatch.setattr(runner, "MOST_DEATHS", 1)
    with pytest.raises(InputError, match="Workers died"):
        backtester.sweep(simulated_world(rounds=2), "uniform", Crashes(), jobs=2)


def test_a_dask_cluster_whose_workers_lack_the_files(expected, notes, tmp_path):
    distributed = pytest.importorskip("distributed")
    dask, address_file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", address_file]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    cluster = [
        subprocess.Popen([*dask, *each, *common], cwd=tmp_path, stderr=subprocess.DEVNULL)
        for each in commands
    ]
    try:
        wait_until(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        address = json.loads(address_file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        assert command(f"{ARGUMENTS} --scheduler {address}").json == expected

        (notes / "fail-at-2").touch()
        failed = command(f"{ARGUMENTS} --scheduler {address}")
        assert failed.status == 2 and "\n  mine.py, line" in failed.errors

        neighbour = Path("sweep_neighbour.py")
        neighbour.write_text(neighbour.read_text().replace("0.45, 0.25, 0.3", "0.3, 0.2, 0.5"))
        del sys.modules["sweep_neighbour"]
        edited = sweep_and_kill_a_worker(notes, f"--scheduler {address}")
        assert expected != edited == command(f"{ARGUMENTS} --jobs 1").json
    finally:
        for process in cluster:
            process.kill()
            process.wait()


def test_a_scheduler_that_does_not_answer(notes, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        done = command(f"{ARGUMENTS} --scheduler tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert done.status == 2 and "No Dask scheduler answers" in done.errors


def test_ctrl_c_and_resume(expected, notes, checkpoints):
    (notes / "pause-at-1").touch()
    (notes / "sleep-at-5").touch()
    process = subprocess.Popen(
        [*START, *ARGUMENTS.split(), "--jobs", "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        wait_until(lambda: list(notes.glob("caught-sleep-*")) and list(checkpoints.glob("*/*.batch")))
    finally:
        os.killpg(process.pid, signal.SIGINT)  # As a terminal would: to the sweep and its workers.
    errors = process.communicate(timeout=50)[1]
    assert process.returncode == 130 and "resumes" in errors and "Traceback" not in errors
    resumed = command(f"{ARGUMENTS} --jobs 1")
    assert resumed.json == expected and "Resuming" in resumed.errors
    assert (notes / f"ran-{os.getpid()}").stat().st_size < 12 + len(expected["periods"])
    assert not list(checkpoints.iterdir())


@pytest.mark.parametrize(
    "change", ["nothing", "--no-resume", "--tax 0.1", "data", "neighbour", "failure", "layout"]
)
def test_only_the_same_sweep_is_resumed(change, notes, monkeypatch):
    def interrupted(self, batch):
        add(self, batch)
        if self.done.sum() == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(job, "TASK_SECONDS", 0)
    with monkeypatch.context() as patch:
        add = runner.Standings.add
        patch.setattr(runner.Standings, "add", interrupted)
        assert command(f"{ARGUMENTS} --jobs 1").status == 130
    if change == "data":
        Path("matches.csv").write_text(Path("matches.csv").read_text().replace("3.1", "3.2", 1))
    if change == "neighbour":
        Path("sweep_neighbour.py").write_text(Path("sweep_neighbour.py").read_text() + "\n")
    if change == "layout":
        monkeypatch.setattr(job.Batch, "_fields", job.Batch._fields[::-1])
    if change == "failure":
        (notes / "fail-at-5").touch()
        assert "KeyError" in command(f"{ARGUMENTS} --jobs 1").errors
    done = command(f"{ARGUMENTS} --jobs 1 {change if change.startswith('--') else ''}")
    assert done.status == 0 and ("Resuming with 3 of 22" in done.errors) == (change == "nothing")


@pytest.mark.parametrize("changed", [False, True])
def test_an_objects_file_is_part_of_the_sweep(changed, tmp_path, monkeypatch, capsys):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    file, world = tmp_path / "ranks.csv", simulated_world(rounds=4)
    file.write_text("date,team,rank\n2020-01-01,Sim 01,1\n")
    model = FifaRank(rankings=file)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runner.Standings, "add", interrupted)
        backtester.sweep(world, model, "flat", jobs=1)
    if changed:
        file.write_text("date,team,rank\n2020-01-01,Sim 01,150\n")
    backtester.sweep(world, model, "flat", jobs=1)
    assert ("Resuming" in capsys.readouterr().err) != changed


def test_only_abandoned_checkpoints_are_pruned(checkpoints, tmp_path):
    def folder(path, days, *files):
        path.mkdir(parents=True)
        for name in files:
            (path / name).touch()
        os.utime(path, (time.time() - days * 86_400,) * 2)
        return path

    batch, half_written = "0" * 32 + ".batch", "1" * 32
    abandoned = folder(checkpoints / ("a" * 32), 31, batch, half_written)
    kept = [
        folder(checkpoints / ("b" * 32), 29, batch),
        folder(checkpoints / ("c" * 32), 31, batch, "notes.txt"),
        folder(checkpoints / ("d" * 32), 31, half_written),
        folder(checkpoints / ("z" * 32), 31, batch),
        folder(tmp_path / "elsewhere", 31, batch),
    ]
    (checkpoints / ("e" * 32)).symlink_to(kept[-1])
    backtester.sweep(simulated_world(rounds=2), "uniform", jobs=1)
    assert not abandoned.exists() and all(list(each.iterdir()) for each in kept)


def test_a_mistake_stops_the_workers_that_were_starting(notes):
    done = subprocess.run(
        [*START, "sweep", "absent.csv", "--strategy", "kelly:fraction=0.1|0.2", "--jobs", "2"],
        capture_output=True,
        text=True,
        timeout=50,  # A worker that lived on would hold the pipes open.
    )
    assert done.returncode == 2 and done.stderr.startswith("Error: ") and done.stderr.count("\n") == 1


def test_a_sweep_that_cannot_save_its_progress_still_finishes(checkpoints, capsys):
    checkpoints.write_text("a file where the folder should be")
    result = backtester.sweep(simulated_world(rounds=2), "elo:k=10|20", jobs=1)
    assert len(result.summary["runs"]) == 2
    assert capsys.readouterr().err.count("progress cannot be saved") == 1
