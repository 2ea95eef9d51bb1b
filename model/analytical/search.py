"""Runs methods on a problem, with progress, and keeps what they reached if it is stopped."""

from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from joblib import Parallel
from rich.progress import Progress

from .feature import text_of
from .fitness import Candidate
from .ledger import Ledger, Trail
from .methods import SCHEDULES, methods, populate
from .problem import Problem


@dataclass
class Search:
    """One run of `mclnn-search`: each method gets `budget` evaluations for a set of `size`."""

    budget: int
    size: int
    seed: int
    schedule: str
    progress: Progress
    trails: dict[str, Trail] = field(default_factory=dict)

    def run(self, names: list[str], problem: Problem, folder: Path) -> None:
        with Parallel(return_as="generator", batch_size=1) as parallel:
            ledger = Ledger(problem.store(folder), parallel)
            if len(ledger):
                self.progress.console.print(f"Resuming with {len(ledger):,} evaluations")
            try:
                for name in names:
                    self._run_method(name, ledger)
            finally:
                ledger.save()

    def _run_method(self, name: str, ledger: Ledger) -> None:
        progress, random = self.progress, Random(self.seed)
        task = progress.add_task(name, total=self.budget)

        def show(trail: Trail, latest: Candidate) -> None:
            best = f"{name}, best {trail.scores[trail.choice].fitness:.3f}"
            progress.update(task, advance=1, description=best)
            if latest == trail.choice:
                features = "  ".join(map(text_of, latest))
                progress.console.print(f"{best} after {len(trail.scores):,}: {features}")

        trail = self.trails[name] = Trail(ledger, self.budget, self.size, show)
        populate(trail, random)
        methods(SCHEDULES[self.schedule])[name](trail, random)
