"""The map's own routes: Leaflet, tiles, legends and click look-ups, all on the dashboard's port."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from cachetools import LRUCache
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from slopewise.errors import InputError
from slopewise.locations import app_folder
from slopewise.web.access import find_workspace
from slopewise.web.tokens import OUTDATED_MESSAGE, resolve_token, route_prefix

_MAX_ZOOM = 24
# Tiles are cached because a whole class looks at the same ones. More threads than cores would make every tile late.
_tile_cache: LRUCache[tuple[str, int, int, int], bytes] = LRUCache(200_000_000, lambda png: len(png) + 500)
_render_pool = ThreadPoolExecutor(os.cpu_count())


@dataclass(frozen=True)
class TileSource:
    """The tiles of one overlay.

    `render` returns the PNG at a zoom, column and row. Tiles of one `version` are the same for everyone.
    """

    render: Callable[[int, int, int], bytes]
    version: str


@dataclass(frozen=True)
class MapView:
    """What one map on a page can ask of the server.

    `content` is for assets/map.js. `describe` returns the popup's rows at a latitude and longitude or, if its last
    argument is true, the slower ones that explain them. `find` returns the latitude and longitude of typed
    coordinates.
    """

    content: dict[str, Any]
    describe: Callable[[float, float, bool], list[tuple[str, str]]]
    find: Callable[[str], tuple[float, float]]


def map_routes() -> list[BaseRoute]:
    """Return the routes for Leaflet's files, the assets, tiles, and each map's content and look-ups."""
    leaflet = files("js_lib_leaflet") / "static" / "js_lib_leaflet"
    return [
        Mount(f"{route_prefix()}/leaflet", StaticFiles(directory=str(leaflet))),
        Mount(f"{route_prefix()}/assets", StaticFiles(directory=app_folder() / "assets")),
        Route(route_prefix() + "/tiles/{token}/{z:int}/{x:int}/{y:int}.png", _tile),
        Route(route_prefix() + "/views/{token}", _content),
        Route(route_prefix() + "/views/{token}/at", _place),
        Route(route_prefix() + "/views/{token}/find", _typed_place),
    ]


async def _tile(request: Request) -> Response:
    """Serve one tile, from memory if it has been rendered before."""
    tiles, (z, x, y) = resolve_token(request, TileSource), (request.path_params[key] for key in "zxy")
    if z > _MAX_ZOOM or max(x, y) >= 2**z:
        raise HTTPException(404)
    key = tiles.version, z, x, y
    if (png := _tile_cache.get(key)) is None:
        try:
            png = _tile_cache[key] = await asyncio.wrap_future(_render_pool.submit(tiles.render, z, x, y))
        except OSError:  # its run has just been deleted
            raise HTTPException(410, OUTDATED_MESSAGE) from None
    return Response(
        png, media_type="image/png", headers={"Cache-Control": "private, max-age=86400, immutable"}
    )


def _content(request: Request) -> Response:
    """Serve a map's title, legends and shapes."""
    return JSONResponse(resolve_token(request, MapView).content)


def _place(request: Request) -> Response:
    """Serve the popup's rows for a click."""
    try:
        latitude, longitude = (float(request.query_params[key]) for key in ("lat", "lon"))
    except (KeyError, ValueError):
        raise HTTPException(400) from None
    try:
        return JSONResponse(
            resolve_token(request, MapView).describe(latitude, longitude, "why" in request.query_params)
        )
    except InputError as error:
        return JSONResponse([("Not available", find_workspace(request.cookies).redact_paths(str(error)))])
    except OSError:
        raise HTTPException(410, OUTDATED_MESSAGE) from None


def _typed_place(request: Request) -> Response:
    """Serve the position of typed coordinates, or what is wrong with them."""
    try:
        return JSONResponse(
            {"place": resolve_token(request, MapView).find(request.query_params.get("text", ""))}
        )
    except InputError as error:
        return JSONResponse({"fault": str(error)})
