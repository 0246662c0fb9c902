import hashlib
import json
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from sqlalchemy import delete, insert, text, update

from remediator.store import audit, chain, tables
from remediator.store.keys import Signer
from tests.harness import TestSite


@pytest.fixture
def site(tmp_path):
    site = TestSite(tmp_path, {"nodes": {"EXCH01": {}, "EXCH02": {}}})
    with site.db.write() as tx:
        for number, node in enumerate(["EXCH01", "EXCH02"] * 2, start=1):
            detail = {"odd": ["\0", "\ud800", 0.1, 2**70]}
            summary = f"π [red]{number}\x1b[2J"
            audit.append(tx, "test", summary, actor=f"actor{number}", node=node, detail=detail)
    return site


def verify(site, records, *options):
    site.write("export.jsonl", "".join(f"{json.dumps(record)}\r\n" for record in records))
    return site.run("audit", "verify", site.folder / "export.jsonl", *options)


def exported(site):
    return [json.loads(line) for line in site.run("audit", "export").out.splitlines()]


@pytest.mark.parametrize(
    ("options", "found"),
    [
        (("--node", "exch02"), [2, 4]),
        (("--actor", "actor3"), [3]),
        (("--since", "1h", "--limit", "1"), [4]),
        (("--until", "2001-01-01"), []),
    ],
)
def test_search(site, options, found):
    assert [x["seq"] for x in site.run("audit", "--json", *options).json] == found


def test_text_from_a_node_cannot_drive_the_terminal(site):
    shown = site.run("audit").out
    assert "[red]1" in shown and "\x1b" not in shown


def test_a_time_that_is_none_is_refused(site):
    ran = site.run("audit", "--since", "yesterday")
    assert (ran.code, "such as 4h" in ran.err) == (2, True)


def test_an_export_verifies_and_each_kind_of_tampering_is_named(site):
    one, two, three, four = records = exported(site)
    assert verify(site, records, "--head", three["hash"]).code == 0
    forged = two | {"actor": "nobody"}
    for tampered, fault in [
        ([one, forged, three, four], "record 2 "),
        ([one, three, four], "record 2 "),
        ([one, two, "rubbish", four], "record 3 "),
        ([one, two, three], four["hash"]),
    ]:
        ran = verify(site, tampered, "--head", four["hash"])
        assert (ran.code, fault in ran.err) == (1, True)
    assert verify(site, [one, forged | {"hash": chain.digest(forged)}, three]).code == 1


def test_an_edit_in_the_database_shows(site):
    with site.db.write() as tx:
        tx.execute(update(tables.audit).filter_by(seq=3).values(summary="all was well"))
    ran = site.run("audit", "verify", "--json")
    assert (ran.code, ran.json["fault"]) == (1, "record 3 was altered")


def test_a_row_whose_json_is_spoilt_is_named(site):
    with site.db.write() as tx:
        tx.execute(text("UPDATE audit SET detail = '{' WHERE seq = 2"))
    assert "record 2 was altered" in site.run("audit", "verify").err


def public_key(site):
    return site.run("audit", "key").out.strip()


def test_an_auditor_needs_only_the_export_and_the_public_key(site):
    records, key = exported(site), public_key(site)
    site.config.unlink()
    unsigned, signed = verify(site, records), verify(site, records, "--key", key)
    assert (unsigned.code, "Signatures were not checked" in unsigned.out) == (0, True)
    assert (signed.code, "Every signature is good" in signed.out) == (0, True)
    assert verify(site, records, "--json").json["signatures_checked"] is False
    assert verify(site, [], "--key", key).code == 1


def test_the_documented_recipe_checks_an_export(site):
    key = Ed25519PublicKey.from_public_bytes(b64decode(public_key(site)))
    previous = "0" * 64
    for line in site.run("audit", "export").out.splitlines():
        record = json.loads(line)
        assert record["previous"] == previous
        hashed = line[: line.rindex(',"hash":')] + "}"
        previous = hashlib.sha256(hashed.encode("ascii")).hexdigest()
        assert record["hash"] == previous
        key.verify(b64decode(record["signature"]), f"remediator-audit-1 {previous}".encode())
    assert record["seq"] == 4


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_files_saved_by_windows_powershell_give_the_same_result(site, encoding):
    for name in ("export", "key"):
        (site.folder / name).write_text(site.run("audit", name).out, encoding, newline="\r\n")
    ran = site.run("audit", "verify", site.folder / "export", "--key", site.folder / "key")
    assert (ran.code, ran.out) == (0, site.run("audit", "verify").out)


@pytest.mark.parametrize(
    ("claims_our_key", "fault"), [(False, "is signed by a key that is not"), (True, "has a false")]
)
def test_a_log_rewritten_without_the_key_fails(site, tmp_path, claims_our_key, fault):
    stranger = Signer(tmp_path / "elsewhere")
    if claims_our_key:
        stranger.public_key = public_key(site)
    with site.db.write() as tx:
        later = list(audit.search(tx, after=2))
        tx.execute(delete(tables.audit).where(tables.audit.c.seq > 2))
        for record in later:
            forged = chain.seal(record | {"actor": "nobody"}, audit.head(tx), stranger)
            tx.execute(insert(tables.audit), forged)
        audit.append(tx, "test", "A true record on top vouches for nothing under it.")
    assert verify(site, exported(site)).code == 0
    for ran in site.run("audit", "verify"), verify(site, exported(site), "--key", public_key(site)):
        assert (ran.code, f"record 3 {fault}" in ran.err) == (1, True)


def test_another_controllers_key_is_trusted_once_it_is_listed(site, tmp_path):
    other = Signer(tmp_path / "elsewhere")
    with site.db.write() as tx:
        tx.execute(insert(tables.audit), chain.seal(exported(site)[0], audit.head(tx), other))
    assert other.public_key in site.run("audit", "verify").err
    assert site.run("audit", "verify", "--key", other.public_key).code == 0
    site.set(audit={"keys": [other.public_key]})
    assert site.run("audit", "verify").code == 0


def test_a_start_that_is_cut_off_or_a_repeated_name_fails(site):
    one, two, *rest = exported(site)
    for records in [rest, [two, one, *rest]]:
        assert "record 1 is missing" in verify(site, records).err
    site.write("twice", site.run("audit", "export").out.replace("{", '{"actor":"nobody",', 1))
    assert (
        "record 1 is not a whole record" in site.run("audit", "verify", site.folder / "twice").err
    )


def test_what_is_no_public_key_or_export_is_refused(site, monkeypatch):
    private = site.folder / "state" / "audit.key"
    for wrong in (private, private.read_text(), "", "nonsense"):
        ran = site.run("audit", "verify", f"--key={wrong}")
        assert (ran.code, "PRIVATE" in ran.err) == (2, False)
    monkeypatch.setattr("remediator.store.exports.LONGEST_LINE", 100)
    assert "a line of over 100 characters" in verify(site, exported(site)).err


def test_a_spoilt_key_is_reported_and_not_replaced(site):
    site.write("state/audit.key", "spoilt")
    ran = site.run("pause", "--reason", "test")
    assert (ran.code, "audit.key is not" in ran.err, site.rows("pauses")) == (2, True, [])


def test_those_who_need_a_key_at_once_get_the_same_one(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: Signer(tmp_path).public_key, range(8)))
    assert keys == {Signer(tmp_path).public_key}


def test_a_head_that_is_no_hash_is_refused_and_not_blamed_on_the_log(site):
    ran = site.run("audit", "verify", "--head", "Audit head 4: abc")
    assert (ran.code, "broken" in ran.err) == (2, False)
