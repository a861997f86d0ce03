"""Runs the schedules of a config file as Prefect deployments."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any

from respectra.errors import SettingsError, TransientError
from respectra.settings import Config, Schedule, load_settings
from respectra.stages.batch import output_of
from respectra.stages.recipe import Recipe
from respectra_flows.running import prefect_url

_START_SECONDS = 180  # the first start makes the server's database


def serve_schedules(path: Path) -> None:
    config = load_settings(path)
    names = [schedule.name for schedule in config.schedule]
    if not names or len(set(names)) < len(names):
        raise SettingsError(
            f"{path}: give one or more [[schedule]] tables, each with a name of its own; "
            "see docs/service.md"
        )
    for name in names:
        output_of(config.of_schedule(name))
        Recipe.of(config.of_schedule(name))
    deployments = [_deployment(path, schedule) for schedule in config.schedule]

    from prefect import get_client, serve
    from prefect.settings import PREFECT_API_URL, temporary_settings

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # so that the server is stopped too
    configured = prefect_url()
    with (
        nullcontext(configured) if configured else _local_server(config) as url,
        temporary_settings({PREFECT_API_URL: url}),
    ):
        with get_client(sync_client=True) as client:
            if client.api_healthcheck():
                raise TransientError("the Prefect server at PREFECT_API_URL does not answer")
        print(f"serving {', '.join(names)}", flush=True)
        serve(*deployments, print_starting_message=False, query_seconds=2, prefetch_seconds=2)


def _deployment(config: Path, schedule: Schedule) -> Any:
    from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
    from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
    from prefect.types.entrypoint import EntrypointType
    from pydantic import ValidationError

    from respectra_flows.flows import process

    try:
        clock: Any = (
            CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
            if schedule.cron
            else IntervalSchedule(interval=timedelta(seconds=schedule.every or 0))
        )
    except ValidationError as error:
        problems = (f"{p['loc'][0]} {p['input']!r} is not valid" for p in error.errors())
        raise SettingsError(f"{config}: schedule {schedule.name}: {'; '.join(problems)}") from None
    return process.to_deployment(
        schedule.name,
        schedules=[clock],
        parameters={
            "inputs": list(schedule.inputs),
            "config": str(config.resolve()),
            "schedule": schedule.name,
        },
        # A run that comes due during another is dropped: the next one takes up whatever is new.
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        ),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


@contextmanager
def _local_server(config: Config) -> Iterator[str]:
    import httpx

    address = f"http://{config.host}:{config.port}"

    def answers() -> bool:
        try:
            return httpx.get(f"{address}/api/health", trust_env=False).is_success
        except httpx.HTTPError:
            return False

    if answers():  # such as the server of an earlier `serve` that was killed
        yield f"{address}/api"
        return
    command = [sys.executable, "-m", "prefect", "server", "start", "--log-level", "WARNING"]
    environment = {"PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false", **os.environ}
    with subprocess.Popen(
        [*command, "--host", config.host, "--port", str(config.port)],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C must not stop it before the schedules are paused
    ) as server:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not answers():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SettingsError(
                        f"no Prefect server would start at {address}; if the port is in use, "
                        "set `port` in the config file"
                    )
                time.sleep(0.3)
            print(f"Prefect UI: {address}", flush=True)
            yield f"{address}/api"
        finally:
            server.terminate()
