"""Gets the output of `ansible-inventory --list`, by running it or from a file that holds it."""

import atexit
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from remediator.config.imports.listing import MOST_BYTES, SourceFailed
from remediator.model.files import UnreadableFile, read_text
from remediator.model.times import format_duration

_SETTINGS = {
    # Otherwise a source that cannot be parsed is only a warning, and counts as empty.
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "true",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
    # These keep the user's ansible.cfg from changing the output, or from logging its passwords.
    "ANSIBLE_INVENTORY_EXPORT": "false",
    "ANSIBLE_VERBOSITY": "0",
    "ANSIBLE_DEBUG": "false",
    "ANSIBLE_FORCE_COLOR": "false",
    "ANSIBLE_LOG_PATH": os.devnull,
    # Ansible refuses to start in any other encoding, and a service often has no locale.
    "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
}
_SAVE_IT = "save the output of `ansible-inventory --list` as a .json file, and import that"


def files(source: Path) -> list[Path]:
    """The files and folders that Ansible reads for this source, whether they exist or not."""
    top = project(source)
    folders = dict.fromkeys([_folder(source), top])
    variables = (folder / name for folder in folders for name in ("group_vars", "host_vars"))
    return [source, top / "ansible.cfg", *variables]


def listed(source: Path, timeout: float) -> Any:
    if source.suffix.lower() == ".json" and "_meta" in (saved := _saved(source)):
        return saved
    try:
        return json.loads(_run(source, timeout))
    except ValueError:
        cause = "ansible-inventory printed something other than JSON"
        raise SourceFailed(f"{cause}. {_try_it(source)}") from None


def _folder(source: Path) -> Path:
    return source if source.is_dir() else source.parent


def project(source: Path) -> Path:
    """Where a person would run Ansible, which looks for ansible.cfg in the working folder."""
    folder = _folder(source)
    return next((x for x in (folder, *folder.parents) if (x / "ansible.cfg").is_file()), folder)


def _saved(source: Path) -> dict[str, Any]:
    try:
        data = json.loads(read_text(source, most=MOST_BYTES))
    except UnreadableFile as error:
        raise SourceFailed(error.cause) from None
    except json.JSONDecodeError as error:
        raise SourceFailed(f"line {error.lineno} is not valid JSON; {_SAVE_IT}") from None
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise SourceFailed(f"it is not an Ansible inventory; {_SAVE_IT}")
    return data


def _program() -> str:
    beside = sysconfig.get_path("scripts")
    if found := shutil.which("ansible-inventory", path=beside) or shutil.which("ansible-inventory"):
        return found
    raise SourceFailed('ansible-inventory is not installed. Run: pip install "remediator[ansible]"')


def _run(source: Path, timeout: float) -> bytes:
    if sys.platform == "win32":
        raise SourceFailed(f"Ansible does not run on Windows; on another computer, {_SAVE_IT}")
    with (
        # A service may be unable to write to its home folder, where Ansible would put this.
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        subprocess.Popen(
            [_program(), "--inventory", source, "--list"],
            cwd=project(source),
            env=os.environ | _SETTINGS | {"ANSIBLE_LOCAL_TEMP": scratch},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # With no terminal it cannot prompt, and its scripts can be ended with it.
            start_new_session=True,
        ) as process,
    ):

        def end() -> None:
            if process.returncode is None:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)

        atexit.register(end)
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            cause = f"ansible-inventory gave no answer within {format_duration(timeout)}"
            raise SourceFailed(cause) from None
        finally:
            end()
            atexit.unregister(end)
    if process.returncode:
        raise SourceFailed(f"{_cause(errors.decode(errors='replace'))}. {_try_it(source)}")
    return output


def _cause(errors: str) -> str:
    """Ansible's own messages quote the files, passwords too, so they are never passed on."""
    errors = " ".join(errors.split())
    if plugin := re.search(r"specifies unknown plugin '([\w.]{1,80})'", errors):
        return f"Ansible has no plugin {plugin[1]}; install its collection with ansible-galaxy"
    if re.search("no vault secrets|Decryption failed|vault password", errors, re.IGNORECASE):
        return "Ansible cannot decrypt a file; set `vault_password_file` in ansible.cfg"
    return "ansible-inventory failed"


def _try_it(source: Path) -> str:
    return f"To see why, run this in {project(source)}: ansible-inventory -i {source} --list"
