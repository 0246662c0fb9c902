import subprocess

import pytest

from tests.imports.sites import SAMPLES

EXPORT = (SAMPLES / "servers.csv").read_text("utf-16")
TABLE = EXPORT.split("\n", 1)[1]
EXCEL = TABLE.replace('"', "")
RIGHT = {"PRINT01": "print01.corp.example", "FILE01": "file01.corp.example"}


def put(site, content, **keys):
    data = content if isinstance(content, bytes) else content.encode()
    (site.folder / "inventory/servers.csv").write_bytes(data)
    site.imports({"csv": "servers.csv", **keys})


def addresses(site):
    return {name: node.address for name, node in site.nodes().items()}


def test_an_export_of_active_directory(site):
    put(site, (SAMPLES / "servers.csv").read_bytes(), groups=["windows"], columns={"groups": "OU"})
    found = site.run("inventory", "--json").json
    assert [(x["name"], x["address"], x["groups"]) for x in found["nodes"]] == [
        ("FILE01", "file01.corp.example", ["windows", "Zürich"]),
        ("PRINT01", "print01.corp.example", ["windows", "Drucker"]),
    ]
    assert "Left out 1 host (OLD01): the computer is disabled." in site.run("inventory").out


SAVED_AS = {
    "commas": TABLE.replace(";", ","),
    "tabs": EXCEL.replace(";", "\t").encode("utf-16"),
    "byte order mark": EXPORT.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": EXPORT.replace("\n", "\r"),
    "ANSI": EXCEL.encode("cp1252"),
    "German Excel": "#TYPE x;;;\n" + EXCEL.replace("True", "WAHR").replace("False", "FALSCH"),
    "Swedish Excel": EXCEL.replace("True", "SANT").replace("False", "FALSKT"),
    "Russian Excel": EXCEL.replace("True", "ИСТИНА").replace("False", "ЛОЖЬ"),
    "a comma in a title": EXCEL.replace("DistinguishedName", "Place, in full"),
    "sep line": f"sep=;\n{EXCEL};;;\n\n",
    "title and spaces": "Our servers\n\n" + EXCEL.replace(";", " ; ").replace("HostN", " host n"),
    "two exports": EXPORT + EXPORT,
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_it_reads_the_same_however_it_is_saved(site, how):
    put(site, SAVED_AS[how])
    assert addresses(site) == RIGHT


def test_what_the_real_export_csv_writes(site, pwsh):
    script = (
        "[pscustomobject]@{ Name = 'A'; DNSHostName = $null; Enabled = $true;"
        r" DistinguishedName = 'CN=A,OU=Web\, old,OU=Zürich,DC=corp' },"
        "[pscustomobject]@{ Name = 'B'; Enabled = $false } |"
        " Export-Csv inventory/servers.csv -IncludeTypeInformation -Encoding Unicode -Delimiter ';'"
    )
    subprocess.run([pwsh, "-NoProfile", "-Command", script], check=True)
    site.imports({"csv": "servers.csv", "columns": {"groups": "DistinguishedName"}})
    [node] = site.nodes().values()
    assert (node.address, node.groups) == ("A", ["Zürich", "Web, old"])


def test_each_host_that_is_left_out_is_counted_once(site):
    put(site, "Note,Name,Enabled\n,A,True\n# Old ones\n#1 printer,B,True\n,C,False\n,c,False")
    [found] = site.run("inventory", "--json").json["imports"]
    assert {x["reason"]: x["hosts"] for x in found["left_out"]} == {
        "its line begins with #": ["B"],
        "the computer is disabled": ["C"],
    }


def test_columns_of_other_names_whose_text_stays_text(site):
    columns = {"name": "Server", "address": "IP", "port": "Port", "enabled": "Live"}
    text = 'Server,IP,Port,Live,Roles,Site\nA,192.0.2.1,443,yes,"web; ${HOME}",{{ x }}\nB,,,no,,\n'
    put(site, text, columns=columns | {"groups": ["Roles", "Site"]})
    [node] = site.nodes().values()
    assert (node.address, node.port) == ("192.0.2.1", 443)
    assert node.groups == ["web", "${HOME}", "{{ x }}"]


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        ("", {}, "the file is empty"),
        ("A,B\n1,2", {}, "no column is called `Name`"),
        ("Name,Role\nA,x", {"groups": "Roles"}, "`Roles`; did you mean `Role`?"),
        ("Name\nA", {"groups": "OU"}, "no column is called `OU`"),
        ("Name,name\nA,B", {}, "two columns are called `Name`"),
        ("Name,Enabled\nA,maybe", {}, "line 2: `maybe` is neither True nor False"),
        ("Name,Enabled\nA,True\nB", {}, "line 3: it ends before the column `Enabled`"),
        ('Name,Enabled\nA,True\n"B,True', {}, "line 3: its quotes do not pair up"),
        ("Name,Note\nA,one, two", {}, "line 2: it has more cells"),
        ("Name,DNSHostName\nA,a.one\na,a.two", {}, "line 3: a is also on an earlier line"),
        ("Name,Enabled\nA,True\na,False", {}, "line 3: a is both enabled and disabled"),
        (EXCEL.encode("cp1252"), {"groups": "OU"}, "line 3: `DistinguishedName` is neither UTF-8"),
        ("Name\n" + "\n".join(map(str, range(50_001))), {}, "more than 50,000 hosts"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_could_be_misread_is_refused(site, content, columns, cause):
    put(site, content, columns=columns)
    [error] = site.errors()
    assert error.startswith("inventory/servers.csv: ") and cause in error
