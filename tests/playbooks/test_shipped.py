"""The shipped playbooks' own tests, and the example that `init` writes."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from remediator.cli import main
from remediator.config.load import SHIPPED, shipped_playbooks


@pytest.fixture
def remediate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(list(arguments))
        return ended.value.code, *capsys.readouterr()

    return run


def test_every_shipped_playbook_has_tests_and_they_pass_with_no_site(remediate):
    code, out, _ = remediate("test", "--json")
    tests = json.loads(out)["tests"]
    assert [test for test in tests if not test["ok"]] == []
    assert (code, {test["playbook"] for test in tests}) == (0, set(shipped_playbooks()))
    assert list(Path().iterdir()) == []


def test_a_new_site_passes_until_its_playbook_is_spoilt(remediate):
    remediate("init")
    code, out, _ = remediate("test")
    assert code == 0 and "3 passed, 0 failed" in out
    playbook = Path("playbooks/example-spooler.yaml")
    playbook.write_text(playbook.read_text().replace("patience: 2m", "patience: 20s"))
    code, out, _ = remediate("test")
    assert code == 1 and "2 passed, 1 failed" in out


@pytest.mark.slow
def test_the_shipped_tests_judge_a_sites_replacement(remediate):
    remediate("init")
    text = (SHIPPED / "tracking-stall.yaml").read_text(encoding="utf-8")
    careless = text.replace(", contains: ScSaveGatewayTrackingDataEx", "")
    Path("playbooks/tracking-stall.yaml").write_text(careless, encoding="utf-8")
    code, out, _ = remediate("test", "--shipped")
    assert code == 1
    assert re.findall("FAIL +(.*)", out) == [
        "Nor is the address book's 1031 while the queue is high"
    ]


def test_the_schema_takes_every_test_file_and_marks_a_wrong_key(remediate):
    remediate("init")
    schema = json.loads(Path("schemas/test.json").read_text())
    assert schema == json.loads(remediate("schema", "test")[1])
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    for path in [*SHIPPED.glob("tests/*.yaml"), Path("playbooks/tests/example-spooler.yaml")]:
        validator.validate(yaml.safe_load(path.read_text(encoding="utf-8")))
    assert not validator.is_valid({"tests": [{"name": "a", "expect": {"outcom": "done"}}]})


def test_the_manuals_examples_pass(remediate):
    remediate("init")
    manual = (Path(__file__).parents[2] / "docs/how-to/test-a-playbook.md").read_text(
        encoding="utf-8"
    )
    examples = re.findall(r"```yaml\n# (playbooks/tests/\S+)\n(.*?)```", manual, re.DOTALL)
    playbooks = re.findall(r"```yaml\n(name: (\S+)\n.*?)```", manual, re.DOTALL)
    assert len(examples) + len(playbooks) == manual.count("```yaml")
    for text, name in playbooks:
        Path(f"playbooks/{name}.yaml").write_text(text, encoding="utf-8")
    for path, text in examples:
        Path(path).write_text(text, encoding="utf-8")
        code, out, err = remediate("test", path)
        assert code == 0, out + err
