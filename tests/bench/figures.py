"""Prints figures beside their goals, and counts the misses."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.bench.lakes import Lakes


@dataclass
class Run:
    lakes: Lakes
    has_peers: bool
    goals: int = 0
    missed: int = 0

    def note(self, what: str, value: float, unit: str, remark: str = "") -> None:
        shown = f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
        print(f"  {what:52} {shown:>9} {unit:6} {remark}".rstrip(), flush=True)

    def _judge(self, is_met: bool, goal: str) -> str:
        self.goals += 1
        self.missed += not is_met
        return goal if is_met else f"{goal}: MISSED"

    def at_most(self, what: str, value: float, unit: str, goal: float) -> None:
        self.note(what, value, unit, self._judge(value <= goal, f"goal at most {goal:g}"))

    def peer(self, peer: str, theirs: float, ours: float, unit: str, goal: float | None) -> None:
        """The ratio says how many times as fast, or as small, tidemark is."""
        ratio = ours / theirs if unit == "req/s" else theirs / ours
        remark = f"ratio {ratio:.2f}"
        if goal is not None:
            remark += self._judge(ratio >= goal, f", goal {goal:g}")
        self.note(f"  {peer}", theirs, unit, remark)


Part = Callable[[Run], None]
