"""mclnn-search"""

import sys
from pathlib import Path

from ..common import parallel
from ..common.errors import MclnnError, Parser, UsageError, require, run_command
from ..common.files import FEATURES, REPORT, atomic_write, check_output
from ..common.progress import progress_bars
from ..common.text import printable
from ..data.datasets import LAYOUTS
from ..data.selection import select_clips
from ..presets.preset import Collection

PROGRAM = "mclnn-search"
MIN_BUDGET, MAX_BUDGET = 20, 200_000
EXAMPLES = {
    "clips/ -o found.json": "then listen with: mclnn-listen --model found.json",
    "clips/ -o found.json --method spin --method genetic --budget 5000": "compare two methods",
}


def _parser() -> Parser:
    description = "Search for analytical features, and make a classifier. Run it again to resume."
    parser = Parser(prog=PROGRAM, description=description, examples=EXAMPLES)
    add = parser.add_argument_group("files").add_argument
    add("data", type=Path, help=LAYOUTS)
    add("-o", "--output", type=Path, required=True, metavar="FILE.json", help="the model")
    add, count = parser.add_argument_group("the search").add_argument, parallel.count
    add("--budget", type=count, default=2_000, metavar="N", help="evaluations; default: 2000")
    add("--features", type=count, default=3, metavar="D", help="in the set; default: 3")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add(
        "--method",
        action="append",
        choices=["spin", "anneal", "genetic", "infogain", "random"],
        help="default: spin; give it again to compare, each on the whole budget",
    )
    add("--schedule", choices=["steady", "paper"], default="steady", help="of the annealing")
    parallel.add_arguments(parser)
    return parser


def search(argv: list[str] | None) -> None:
    given = _parser().parse_args(argv)
    output: Path = given.output
    if not MIN_BUDGET <= given.budget <= MAX_BUDGET:
        raise UsageError(f"--budget must be from {MIN_BUDGET} to {MAX_BUDGET:,}")
    if output.suffix.lower() != ".json":
        raise UsageError(f"-o must name a .json file, not {output}")
    folder = output.with_suffix(".search")
    page = folder / "report.html"
    check_output(output, FEATURES)
    check_output(page, REPORT)
    require("search", "the search")
    from ..common.pages import write_page
    from ..data.cutting import cut_out
    from . import report
    from .dsp import RATE
    from .fitting import fit
    from .problem import read_search_clips
    from .search import Search
    from .svm import MAX_FEATURES

    if given.features > MAX_FEATURES:
        raise UsageError(f"--features must be at most {MAX_FEATURES}")
    clips = [clip for clip, _ in select_clips(given.data, Collection())]
    clips = list(cut_out(clips, folder / "cache", RATE).values())
    names = list(dict.fromkeys(given.method or ["spin"]))
    with progress_bars() as progress:
        search_clips = read_search_clips(clips, progress)
        run = Search(given.budget, given.features, given.seed, given.schedule, progress)
        try:
            with parallel.workers(given.jobs, given.scheduler):
                run.run(names, search_clips.searched, folder)
        except KeyboardInterrupt:
            print("Stopped; writing the best so far. The same command resumes.", file=sys.stderr)
    if not (trails := {name: trail for name, trail in run.trails.items() if trail.choice}):
        return
    best = max(trails.values(), key=lambda trail: trail.rank(trail.choice))
    if not (fitness := best.scores[best.choice].fitness):
        raise MclnnError("no usable feature was found; give a larger --budget")
    found = fit(best.choice, fitness, search_clips)
    with atomic_write(output, FEATURES) as file:
        file.write(found.as_json().encode())
    write_page("Feature search", report.parts(trails, search_clips), page)
    print(*found.features, sep="\n")
    print(printable(f"Fitness {fitness:.3f}. The plots are in {page}"))
    print(printable(f"Listen with: mclnn-listen --model {output}"))


def main(argv: list[str] | None = None) -> int:
    return run_command(PROGRAM, lambda: search(argv))
