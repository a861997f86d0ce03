"""The watcher, the Prefect flow and a Dask cluster, each a real process on loopback."""

import shutil
import statistics
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import services
from benchmarks.bench import RESPECTRA


def watch(bench):
    for label, shape, count in (("2 Mpx", (1156, 1734), 6), ("24 Mpx", (4000, 6000), 2)):
        folder, inbox, waits = bench.raws(*shape, count), bench.scratch / f"inbox-{label}", []
        bench.processes(bench.run(folder), repeats=1)
        [run] = bench.processes(bench.run(folder / "0.dng"))
        inbox.mkdir()
        log = bench.scratch / f"watch-{label}.log"
        command = [RESPECTRA, "watch", inbox, "--out", bench.out / "watched"]
        with services.Service(command, log, lambda log=log: "watching" in log.read_text()):
            for raw in sorted(folder.iterdir()):
                shutil.copy(raw, inbox)
                arrived = time.perf_counter()
                services.wait_until((bench.out / f"watched/{raw.name}.zarr").exists)
                waits.append(time.perf_counter() - arrived)
        case = f"`watch`, {label}, from arrival to store (worst {max(waits):.2f} s)"
        bench.row(case, statistics.median(waits), "`run`", run.seconds)


def flow(bench):
    (bench.scratch / "server").mkdir()
    with services.prefect_server(bench.scratch / "server") as server:
        for label, frames in (
            ("20 raws of 0.25 Mpx", (400, 600, 20)),
            ("two 24 Mpx raws", (4000, 6000, 2)),
        ):
            command = bench.run(bench.raws(*frames))
            [direct] = bench.processes(command)
            [ours] = bench.processes(command, environment={"PREFECT_API_URL": server.url})
            bench.row(f"Prefect flow, {label}", ours.seconds, "no server", direct.seconds)


def cluster(bench):
    with ExitStack() as stack:
        large, small = bench.raws(4000, 6000, 6), bench.raws(400, 600, 20)
        batches = {"six 24 Mpx raws": (bench, large), "20 raws of 0.25 Mpx": (bench, small)}
        if Path("/dev/shm").is_dir():  # shows the scaling apart from the disk's own limit
            memory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
            batches["six 24 Mpx raws, stores in memory"] = replace(bench, scratch=memory), large
        seconds = {label: [] for label in batches}
        address = stack.enter_context(services.dask_scheduler(bench.scratch)).address
        for name in ("first", "second"):
            stack.enter_context(services.dask_worker(bench.scratch, address, name))
            bench.processes(bench.run(bench.raws(1156, 1734, 6), "--scheduler", address), repeats=1)
            for label, (where, folder) in batches.items():
                [cost] = where.processes(where.run(folder, "--scheduler", address))
                seconds[label].append(cost.seconds)
                shutil.rmtree(where.out)
    for label, (one, two) in seconds.items():
        bench.row(f"Cluster of two workers, {label}", two, "one worker", one)
