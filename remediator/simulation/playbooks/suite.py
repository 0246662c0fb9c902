"""Chooses and loads the tests that `remediate test` is asked to run."""

from pathlib import Path

from remediator.config.load import SHIPPED
from remediator.config.playbook_test_files import Test, files_under, read_tests
from remediator.config.problems import Problem, SiteError, short
from remediator.config.site import Site
from remediator.model.errors import UserError


def load_tests(site: Site, files: list[Path], *, shipped: bool) -> list[Test]:
    """Loads the tests in `files`, and the shipped ones if asked. With neither, loads the site's."""
    for file in files:
        if not file.exists() and str(file) in site.playbooks:
            usual = short(site.settings.playbooks / "tests" / f"{file}.yaml")
            raise UserError(
                f"{file} is a playbook. Name a file of tests, such as {usual}, or give --shipped."
            )
    paths = [*(file.absolute() for file in files), *(files_under(SHIPPED) if shipped else [])]
    if folder := next((path for path in paths if path.is_dir()), None):
        raise UserError(
            f"{short(folder)} is a folder. Name files of tests, "
            "or name none to run all the site's tests."
        )
    if not (paths := paths or files_under(site.settings.playbooks)):
        raise UserError(
            f"There are no tests in {short(site.settings.playbooks / 'tests')}. Write one as"
            " PLAYBOOK.yaml there, or give --shipped."
        )
    problems: list[Problem] = []
    tests = read_tests(dict.fromkeys(paths), site, problems)
    if problems:
        raise SiteError(problems)
    return tests
