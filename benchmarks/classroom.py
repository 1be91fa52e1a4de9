"""Thirty simulated visitors on loopback, who browse maps while five of them train: python -m benchmarks.classroom

The teacher publishes Balakot. Each visitor has a session and a cookie of their own, and all but every third make
a copy. Every 2 to 6 s a visitor pans or zooms a 1,200 x 640 map, and asks at once for all the tiles that come
into view, six at a time as a browser does; a tile's time counts from the move, so it includes that wait. One
move in five also clicks the map, and one in ten reloads the page. The trainers follow their Train pages live,
and train again as soon as they are done. The visitors run on the same cores as the server.
The target: no error, nobody reaches another's study, and 95% of tiles within 0.5 s.
"""

import argparse
import math
import random
import shutil
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from pyproj import Transformer

import slopewise
from benchmarks.common import REAL_DATA
from slopewise.geodata.grid import Grid
from tests.browser.dashboard import run_server
from tests.browser.visitor import SimulatedVisitor

VIEW_PX = 1200, 640
ZOOMS = range(11, 17)
_WORLD_M = 2 * math.pi * 6378137
_thread = threading.local()


@dataclass
class Tally:
    """The times in seconds, the finished trainings and the errors of all visitors."""

    tiles_s: list[float] = field(default_factory=list)
    pages_s: list[float] = field(default_factory=list)
    clicks_s: list[float] = field(default_factory=list)
    trainings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def get(address: str, cookie: str) -> int:
    """Request an address on this thread's persistent connection, and return the status."""
    parts = urlsplit(address)
    if time.monotonic() - getattr(_thread, "used", -math.inf) > 4:  # the server drops idle ones at 5 s
        _thread.connection = HTTPConnection(parts.netloc, timeout=120)
    _thread.connection.request("GET", f"{parts.path}?{parts.query}", headers={"Cookie": cookie})
    response = _thread.connection.getresponse()
    response.read()
    _thread.used = time.monotonic()
    return response.status


def browse(visitor: Any, grid: Grid, until: float, tally: Tally, rng: random.Random) -> None:
    """Pan, zoom, click and reload one visitor's map at random, until the time is up."""
    west, south, east, north = Transformer.from_crs(grid.crs, 3857, always_xy=True).transform_bounds(
        *grid.bounds
    )
    to_degrees = Transformer.from_crs(3857, 4326)
    x, y, zoom, seen = (west + east) / 2, (south + north) / 2, ZOOMS[0], set[str]()
    layers, [view] = visitor.route_urls("tiles"), visitor.route_urls("views")

    def timed(address: str, since: float, times: list[float]) -> None:
        if (status := get(address, visitor.cookie)) != 200:
            tally.errors.append(f"{status} for {address}")
        times.append(time.perf_counter() - since)

    def span(centre: float, half: float, low: float, high: float, tile_m: float) -> range:
        first, last = max(centre - half, low), min(centre + half, high)
        return range(int((first + _WORLD_M / 2) // tile_m), int((last + _WORLD_M / 2) // tile_m) + 1)

    with ThreadPoolExecutor(6) as connections:
        while time.monotonic() < until:
            time.sleep(rng.uniform(2, 6))
            tile_m = _WORLD_M / 2**zoom
            half_x, half_y = (side / 512 * tile_m for side in VIEW_PX)
            wanted = [
                layer.format(z=zoom, x=column, y=row)
                for layer in layers
                for column in span(x, half_x, west, east, tile_m)
                for row in span(-y, half_y, -north, -south, tile_m)
            ]
            moved = time.perf_counter()
            for done in [
                connections.submit(timed, one, moved, tally.tiles_s) for one in wanted if one not in seen
            ]:
                done.result()
            seen.update(wanted)
            if (draw := rng.random()) < 0.2:
                place = "{}/at?lat={}&lon={}".format(view, *to_degrees.transform(x, y))
                timed(place, time.perf_counter(), tally.clicks_s)
                timed(f"{place}&why", time.perf_counter(), [])
            elif draw < 0.3:
                started = time.perf_counter()
                tally.errors += visitor.open("map").errors
                tally.pages_s.append(time.perf_counter() - started)
            if rng.random() < 0.4:
                zoom = int(np.clip(zoom + rng.choice([-1, 1, 1]), ZOOMS[0], ZOOMS[-1]))
            else:
                x = float(np.clip(x + rng.uniform(-1, 1) * half_x, west, east))
                y = float(np.clip(y + rng.uniform(-1, 1) * half_y, south, north))


def train(visitor: Any, until: float, tally: Tally) -> None:
    """Train again and again until the time is up, following the page as a browser would."""
    visitor.open("train")
    while time.monotonic() < until:
        visitor.press("Train")
        while visitor.live:
            time.sleep(visitor.live.interval)
            tally.errors += visitor.rerun_fragment().errors
        tally.trainings.append(visitor.study)


def probe_isolation(visitors: list[Any], published: str) -> tuple[int, int]:
    """Have each visitor request the next one's study, tiles and downloads. Count the requests and the successes."""
    theirs = [
        (
            one.open("map").study,
            [
                one.route_urls("tiles")[-1].format(z=0, x=0, y=0),
                *one.route_urls("views"),
                *one.route_urls("downloads"),
            ],
        )
        for one in visitors
    ]
    got_in = []
    for visitor, (study, addresses) in zip(visitors, theirs[1:] + theirs[:1], strict=True):
        got_in += [get(address, visitor.cookie) != 404 for address in addresses]
        if study != published:
            got_in.append("No study is open" not in visitor.open("map", study).text)
    return len(got_in), sum(got_in)


def print_times(name: str, seconds: list[float]) -> None:
    """Print the median, the 95th percentile and the worst of some times."""
    median, most, worst = np.percentile(seconds, [50, 95, 100])
    print(f"{name}: median {median:.3f} s, 95% within {most:.3f} s, worst {worst:.2f} s, of {len(seconds):,}")


def main() -> None:
    """Start a shared server, run the visitors, and print their times and errors."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument(
        "--trainers", type=int, default=5, help="of the visitors; they browse in a second tab"
    )
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        home, tally = Path(name), Tally()
        study = shutil.copytree(REAL_DATA / "balakot", home / "studies" / "balakot")
        grid = slopewise.run_study(study)[0].grid
        assert grid is not None
        with run_server(home, options=["--share", "--address", "127.0.0.1"]) as server:
            SimulatedVisitor(server.teachers_link).open().press("Publish")
            visitors = [SimulatedVisitor(server.url) for _ in range(arguments.visitors)]
            owners = [one for place, one in enumerate(visitors) if place % 3]
            for visitor in visitors:
                visitor.open("map", "balakot")
                tally.errors += (visitor.press("Make my own copy") if visitor in owners else visitor).errors
            until = time.monotonic() + arguments.seconds
            with ThreadPoolExecutor(2 * len(visitors)) as people:
                doing = [
                    people.submit(browse, one, grid, until, tally, random.Random(seed))
                    for seed, one in enumerate(visitors)
                ]
                doing += [
                    people.submit(train, one.second_tab(), until, tally)
                    for one in owners[: arguments.trainers]
                ]
                for done in doing:
                    done.result()
            tries, got_in = probe_isolation(visitors, "balakot")
        log = (home / "server.log").read_text()
    print_times("Tiles", tally.tiles_s)
    print_times("Clicks", tally.clicks_s)
    print_times("Map pages", tally.pages_s)
    print(f"Trainings finished: {len(tally.trainings)}, by {len(set(tally.trainings))} visitors")
    print(f"Errors: {len(tally.errors)} {tally.errors[:3]}; tracebacks in the log: {log.count('Traceback')}")
    print(f"Tries at another's study: {tries}, of which {got_in} got in")


if __name__ == "__main__":
    main()
