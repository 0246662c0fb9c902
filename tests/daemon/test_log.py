import json

from tests.harness import TestSite, until

REASON = 'the "Zürich" move'


def test_json_logs_give_each_audit_record_as_a_line(tmp_path):
    site, log = TestSite(tmp_path / "site", {"nodes": {}}), tmp_path / "log"

    def lines():
        return [json.loads(line) for line in log.read_text().split("\n")[:-1]]

    with log.open("w") as stderr, site.spawn("daemon", "--json-logs", stderr=stderr):
        until(lines)
        assert site.run("pause", "--reason", REASON).code == 0
        (line,) = until(lambda: [x for x in lines() if REASON in x["message"]])
    (record,) = site.records(line["kind"])
    assert (line["level"], line["seq"], line["message"]) == (
        "info",
        record["seq"],
        record["summary"],
    )
