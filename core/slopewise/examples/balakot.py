"""Balakot, Pakistan: real data, which each user fetches from its publisher."""

import shutil
from pathlib import Path

from slopewise.errors import InputError
from slopewise.examples.folder import stage_example_study
from slopewise.progress import ProgressEvent, Reporter, silent
from slopewise.storage.cache import Cache

CREDIT = (
    "BGR and the Geological Survey of Pakistan (github.com/BGR-EGHA/LSAT-TestData). Inventory: Torizin et "
    "al. 2017. Geology: Calkins et al. 1975. Land cover: Fuchs and Khalid 2015. Elevation: JAXA, AW3D30."
)

_PUBLISHER = (
    "https://raw.githubusercontent.com/BGR-EGHA/LSAT-TestData/4c229c2320b680de973ecd321c23491392992fc8"
)
_SHA256 = {
    "AW3D30.tif": "46081cd43c3680eae6ec7caf2cca5e752eb971f41d8209afce8086c4b0ba4040",
    "Landcover.tif": "6f364cc4a2158be7dab274a4e27cfcf8b97bfa4219648112fc3a8a7a5ed86302",
    "Landcover.tif.aux.xml": "67cdfe129a24ca2e3a1ae394d255d82a3aef537cc3a3ee7fc709deab3c4fe3e9",
    "Confirmed_faults.cpg": "3ad3031f5503a4404af825262ee8232cc04d4ea6683d42c5dd0a2f2a27ac9824",
    "Confirmed_faults.dbf": "3d4d8029fed6abf5dd1529f0f44ed2ca9e353f8e429756ba33563cc12b7be9dd",
    "Confirmed_faults.prj": "58368ff5825675f291b623e0132d25ce8d7e56c478dfb5431f84247fe1a80bd2",
    "Confirmed_faults.shp": "481357e0e57e9fdea00be03254a2b4d491f6e90deda3d20e6e045eb0d470d36a",
    "Confirmed_faults.shx": "e12062411219cdaabdcac9728d37e0616d31205d4d85af02bbe46207493fb52b",
    "Geology.cpg": "3ad3031f5503a4404af825262ee8232cc04d4ea6683d42c5dd0a2f2a27ac9824",
    "Geology.dbf": "90479a18136ed5615b0d97945763b9db99f58ce933db78c3cc1ead41c34c0d3e",
    "Geology.prj": "58368ff5825675f291b623e0132d25ce8d7e56c478dfb5431f84247fe1a80bd2",
    "Geology.shp": "a66682483c7eda71542ba9c5428de66b57da28e5c33b58b8f6694a3e2e45cf9d",
    "Geology.shx": "1e1b9eb09977ca0f9c6fcad758da8d984e97cd4638eae9a2d70a36fc3bb51685",
    "Landslides.cpg": "3ad3031f5503a4404af825262ee8232cc04d4ea6683d42c5dd0a2f2a27ac9824",
    "landslides.dbf": "e4501fdfdde4c329e8b03b2baf87fa7d102871b3d0a3e3e12dbc9b31295f3028",
    "landslides.prj": "58368ff5825675f291b623e0132d25ce8d7e56c478dfb5431f84247fe1a80bd2",
    "landslides.shp": "a735dfadb2812e0651c28a15c4dd6a0d373553d5c4e03ba95ea0ce74953817d9",
    "landslides.shx": "20f10c18b1e55e51614d150db5b82686d687f069faa8f38f66837e38be7846b6",
}
_STUDY = {
    "name": "Balakot",
    "credit": CREDIT,
    "trigger": "mostly the October 2005 Kashmir earthquake",
    "dem": "AW3D30.tif",
    "inventory": {"path": "landslides.shp", "date": "Year_obs"},
    "factors": [
        {"name": "lithology", "path": "Geology.shp", "kind": "categorical", "column": "Formation"},
        {"name": "land_cover", "path": "Landcover.tif", "kind": "categorical"},
        {"name": "fault_distance", "path": "Confirmed_faults.shp", "kind": "distance"},
    ],
}


def write_balakot(folder: Path, report: Reporter = silent, *, base_url: str = _PUBLISHER) -> None:
    """Write the study, downloading only the files that the user's cache does not hold yet."""
    with stage_example_study(folder, _STUDY) as scratch:
        for done, name in enumerate(_SHA256):
            report(ProgressEvent("Downloading Balakot", done / len(_SHA256)))
            shutil.copyfile(_fetch(name, base_url), scratch / name)
    report(ProgressEvent("Downloading Balakot", 1))


def _fetch(name: str, base_url: str) -> str:
    """Return the path of one file in the user's cache, downloading it and verifying its checksum if need be."""
    import pooch  # slow to import, and the list of examples is shown on the first page
    import requests

    pooch.get_logger().setLevel("WARNING")
    try:
        return pooch.retrieve(f"{base_url}/{name}", _SHA256[name], name, Cache.for_user().folder / "balakot")
    except requests.HTTPError as error:
        raise InputError(
            f"The publisher of the Balakot data did not send {name} ({error}). Try again later, or use the "
            "valley example, which needs no download."
        ) from error
    except requests.RequestException as error:
        raise InputError(
            f"{name} could not be downloaded from {base_url}: this computer seems to be offline. Check the "
            "connection and try again, or use the valley example, which needs none."
        ) from error
    except ValueError as error:
        raise InputError(
            f"The downloaded {name} does not match its checksum, so it was discarded. A proxy or a network's "
            "sign-in page may have replaced it. Try again, on another network if need be."
        ) from error
