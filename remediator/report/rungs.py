"""Counts how often each rung cures an incident, and finds rungs that never do."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from remediator.config.site import Site
from remediator.model.effects import Conclusion
from remediator.report.cases import Case
from remediator.report.findings import LEAST_CASES, Finding, convincing, in_utc

# A rung that never cures becomes a finding if its failures rule out a success rate this high.
WORTH_TRYING = 0.5


@dataclass(frozen=True)
class RungHistory:
    """The effects of one rung in the incidents of one playbook."""

    playbook: str
    rung: str
    effects: Counter[Conclusion] = field(default_factory=Counter)
    unmeasured: list[str] = field(default_factory=list)
    """The incidents among those cured for which the only evidence is an alert's resolution."""
    is_in_use: bool = True
    """False once the playbook no longer has the rung."""

    @property
    def never_cures(self) -> bool:
        """Only tries after which the fault was measured, and stayed, count against it."""
        failed = self.effects["did_not_help"]
        return self.is_in_use and not self.effects["cured"] and failed >= LEAST_CASES


def records(site: Site, cases: list[Case]) -> list[RungHistory]:
    """The history of each rung, sorted by playbook and then by position in the ladder."""
    found: dict[tuple[str, str], RungHistory] = {}
    for case in cases:
        for rung, effect in case.tried.items():
            if (case.playbook, rung) not in found:
                is_in_use = rung in _ladder(site, case.playbook)
                found[case.playbook, rung] = RungHistory(case.playbook, rung, is_in_use=is_in_use)
            record = found[case.playbook, rung]
            record.effects[effect] += 1
            if effect == "cured" and case.unmeasured:
                record.unmeasured.append(case.id)

    def place(record: RungHistory) -> tuple[str, int]:
        return record.playbook, [*_ladder(site, record.playbook), record.rung].index(record.rung)

    return sorted(found.values(), key=place)


def find(site: Site, cases: list[Case], rungs: list[RungHistory]) -> Iterator[Finding]:
    for record in rungs:
        playbook, rung, failed = record.playbook, record.rung, record.effects["did_not_help"]
        chance, unclear = (1 - WORTH_TRYING) ** failed, record.effects["unclear"]
        if not (record.never_cures and convincing(failed, record.effects.total(), chance)):
            continue
        ladder = _ladder(site, playbook)
        own = [x for x in cases if x.playbook == playbook and x.tried.get(rung) == "did_not_help"]
        cures = Counter(case.cured_by for case in own if case.cured_by).most_common()
        fix = f"Change the steps of {rung}, or have {playbook} only observe."
        if len(ladder) > 1:
            fix = f"Take {rung} out of the ladder of {playbook}"
            fix += f", or put {cures[0][0]} before it." if cures else "."
        yield Finding(
            kind="rung-never-helps",
            title=f"{rung} never cures {playbook}",
            evidence=[
                f"It was applied and measured {failed:,} times, and the fault stayed each time."
                + f" Another {unclear:,} of its {failed + unclear:,} tries had no clear result."
                * bool(unclear),
                *(f"{cure} then cured {count:,} of them." for cure, count in cures),
            ],
            fix=fix,
            cases=[f"{in_utc(case.opened)} on {case.node} ({case.id})" for case in own],
            incidents=[case.id for case in own],
            facts={"playbook": playbook, "rung": rung},
        )


def _ladder(site: Site, name: str) -> list[str]:
    playbook = site.playbooks.get(name)
    return [path[-1].name for path in site.rungs(playbook)] if playbook else []
