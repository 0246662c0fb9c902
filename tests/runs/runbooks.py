"""Steps that write their names to a file, so that a test can read what ran, and in what order."""

from tests.harness import TestSite, node_entry

SAY = 'param($Folder, $Text) Add-Content (Join-Path $Folder said) $Text; "said $Text"'
# It stays at work until the test lets it go.
HOLD = SAY + "; while (-not (Test-Path $Folder/go)) { Start-Sleep -Milliseconds 50 }"
FAIL = SAY + "; throw 'it broke'"


def say(text, script=SAY, **keys):
    given = {"script": script, "parameters": {"Folder": "{{ folder }}", "Text": text}}
    return {"action": "powershell", "with": given, "risk": "low"} | keys


def look(script, **keys):
    return {
        "id": "look",
        "action": "powershell",
        "with": {"script": script},
        "read_only": True,
    } | keys


def said(site):
    path = site.folder / "spool" / "said"
    return path.read_text().splitlines() if path.exists() else []


def estate(endpoint, folder, clusters=None, **nodes):
    """Nodes that share one PowerShell host, and one file of what was said."""
    (folder / "spool").mkdir()
    given = {"folder": str(folder / "spool")}
    entries = {
        name: node_entry(endpoint, folder / "receipts", vars=dict(given), **keys)
        for name, keys in nodes.items()
    }
    return TestSite(folder, {"nodes": entries, "clusters": clusters or {}})
