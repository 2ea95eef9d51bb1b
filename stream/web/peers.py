"""Which user of this machine is at the other end of a loopback connection."""

import ipaddress
import os
import struct
import sys
from pathlib import Path

Address = tuple[str, int]

TABLES = {4: Path("/proc/net/tcp"), 6: Path("/proc/net/tcp6")}
ESTABLISHED = "01"  # a socket that has been closed is listed as root's
ROOT = 0


def is_another_user(client: Address, server: Address) -> bool:
    """Whether the client may be neither this user nor root. Only Linux tells; elsewhere, no."""
    if sys.platform != "linux":
        return False
    return user_of(client, server) not in (os.geteuid(), ROOT)


def user_of(client: Address, server: Address) -> int | None:
    """The id of the user whose socket connects `client` to `server`, if it is still open."""
    for version, table in TABLES.items():
        wanted = [_as_listed(client, version), _as_listed(server, version), ESTABLISHED]
        for line in table.read_text().splitlines() if table.exists() else ():
            if (fields := line.split())[1:4] == wanted:
                return int(fields[7])
    return None


def _as_listed(address: Address, version: int) -> str:
    """The kernel prints an address as 32-bit words in the machine's own byte order."""
    host, port = address
    mapped = f"::ffff:{host}" if version == 6 and ":" not in host else host
    words = struct.iter_unpack("=I", ipaddress.ip_address(mapped).packed)
    return "".join(f"{word:08X}" for (word,) in words) + f":{port:04X}"
