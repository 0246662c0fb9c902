"""Commands on the state as a whole: back it up, and move it to PostgreSQL."""

from pathlib import Path
from typing import Annotated

import typer

from remediator.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    actor,
    open_site,
    open_state,
    out,
    print_json,
)
from remediator.model.errors import UserError


def backup(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder for the backup.")],
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Back up the database and its keys into a new folder. The daemon may be running."""
    from remediator.operator_commands.rights import require_owner
    from remediator.store.backups import back_up

    with open_site(config) as (site, db):
        require_owner(site, actor(site), "back up the state")
        files = back_up(db, folder)
    if as_json:
        print_json({"folder": str(folder.resolve()), "files": files})
    else:
        out.print(f"The state is backed up in {folder}: {', '.join(files)}.", soft_wrap=True)


def move_state(config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Move the SQLite state into the empty PostgreSQL database that the settings name."""
    from remediator.config.load import load_site
    from remediator.operator_commands.rights import require_owner
    from remediator.store.moving import move

    site = load_site(config)
    require_owner(site, actor(site), "move the state")
    if site.settings.database is None:
        raise UserError(f"Name an empty PostgreSQL database with `database` in {config} first.")
    with open_state(site) as db:
        rows = move(site.settings, db, actor(site).name)
    if as_json:
        print_json({"database": db.url.database, "rows": rows})
    else:
        out.print(f"The state is now in the database {db.url.database}. You can start the daemon.")
