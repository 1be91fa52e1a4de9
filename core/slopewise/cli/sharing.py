"""Opening the dashboard to a classroom."""

import errno
import socket
import threading
import webbrowser
from collections.abc import Sequence
from ipaddress import IPv4Address
from typing import Any

import psutil

from slopewise.errors import InputError
from slopewise.study.classroom import Classroom
from slopewise.study.library import StudyLibrary

_MAX_UPLOAD_MB = 200  # Streamlit holds each upload in memory
_START_S = 2
_USUAL_PORTS = range(8501, 8601)


def open_classroom(
    address: str, port: int | None, base_path: str, hosts: Sequence[str], quota_mb: int, browser: bool
) -> dict[str, list[Any]]:
    """Print the links for the class and the teacher, and return Streamlit's options for a shared server."""
    try:
        everywhere = IPv4Address(address).is_unspecified
    except ValueError:
        raise InputError(f"--address takes an IPv4 address of this machine, and not '{address}'.") from None
    # macOS and Windows would let this listen beside a dashboard on loopback, which the teacher's link then opens.
    port = _free_port([address, "127.0.0.1"] if everywhere else [address], [port] if port else _USUAL_PORTS)
    addresses = _network_addresses() if everywhere else [address]
    name, path = socket.gethostname().lower(), f"/{base_path}".rstrip("/")
    token = Classroom(StudyLibrary.of_user(), quota_mb * 10**6).teacher_token
    teachers_link = f"http://{'127.0.0.1' if everywhere else address}:{port}{path}/?teacher={token}"
    for one in addresses:
        print(f"For the class:   http://{one}:{port}{path}/")
    print(
        f"For the teacher: {teachers_link}\nKeep that link off the projector: it opens your own studies.",
        flush=True,
    )
    if browser:
        threading.Timer(_START_S, webbrowser.open, [teachers_link]).start()
    return {
        "server.address": [address],
        "server.port": [port],
        "server.headless": [True],
        "server.allowedHosts": [
            "localhost",
            "127.0.0.1",
            name,
            f"{name}.local",
            *addresses,
            *map(str.lower, hosts),
        ],
        "server.maxUploadSize": [min(quota_mb, _MAX_UPLOAD_MB)],
        "logger.hideWelcomeMessage": [True],  # it would ask an outside service for this machine's address
    }


def _free_port(addresses: Sequence[str], ports: Sequence[int]) -> int:
    """Return the first of `ports` that is free on all `addresses`.

    It is found before the links are printed, or they could send the teacher's token to another program.
    """
    for port in ports:
        try:
            for address in addresses:
                socket.create_server((address, port)).close()
        except OSError as error:
            if error.errno == errno.EADDRNOTAVAIL:
                raise InputError(f"--address {addresses[0]} is not an address of this machine.") from None
        else:
            return port
    raise InputError(f"Port {ports[0]} is in use, or not open to this account. Choose another with --port.")


def _network_addresses() -> list[str]:
    """List this machine's IPv4 addresses, apart from loopback."""
    addresses = (one for interface in psutil.net_if_addrs().values() for one in interface)
    return [
        one.address
        for one in addresses
        if one.family == socket.AF_INET and not IPv4Address(one.address).is_loopback
    ]
