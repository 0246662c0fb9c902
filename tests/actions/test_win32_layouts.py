"""Exchange 2003 runs on 32-bit Windows, and no 32-bit PowerShell can be run here.

So the real class reads tables that ctypes lays out from the C declarations, for both sizes.
"""

import base64
import ctypes
import json
import subprocess
from ctypes import c_uint16, c_uint32, c_uint64
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

HANDLES = [(4, 0x10, 0x120089, 28), (70_000, 0x1_0004, 0x12019F, 37)]


def handle_table(pointer):
    class Entry(ctypes.LittleEndianStructure):
        _fields_ = [
            ("Object", pointer),
            ("UniqueProcessId", pointer),
            ("HandleValue", pointer),
            ("GrantedAccess", c_uint32),
            ("CreatorBackTraceIndex", c_uint16),
            ("ObjectTypeIndex", c_uint16),
            ("HandleAttributes", c_uint32),
            ("Reserved", c_uint32),
        ]

    class Table(ctypes.LittleEndianStructure):
        _fields_ = [("Count", pointer), ("Reserved", pointer), ("Handles", Entry * len(HANDLES))]

    rows = [(-1, pid, handle, access, -1, kind, -1, -1) for pid, handle, access, kind in HANDLES]
    return base64.b64encode(bytes(Table(len(rows), -1, tuple(rows)))).decode()


def test_structures_are_read_right_with_32_and_64_bit_pointers(pwsh):
    script = Path(__file__).with_name("win32-layouts.ps1")
    command = [pwsh, "-NoProfile", "-File", script, handle_table(c_uint32), handle_table(c_uint64)]
    read = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    assert read["narrow"] == read["wide"] == [" ".join(map(str, row)) for row in HANDLES]
    # These two hold no pointer, so they have one size everywhere.
    assert (read["RmProcessInfo"], read["FileInformation"]) == (668, 52)
    # The marshaller sizes these by the process: each pointer must be a string, never a number.
    assert read["fields"] == {
        "SmbOpen": "444PP",
        "SmbSession": "PP4444",
        "ServiceEntry": "PP" + "4" * 9,
    }
