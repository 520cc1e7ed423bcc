"""The command line."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from .latency import compiling, witness
from .memory import memory
from .python_check import python
from .real_sizes import real_sizes
from .rig import CORES, JOBS, Rig
from .rows import Lacking
from .scaling import scaling
from .simulator import one_core, races
from .team import campaign, pull_request
from .volume import huge, large, rates

MEASURES = {
    each.__name__: each
    for each in (
        rates,
        real_sizes,
        large,
        huge,
        witness,
        races,
        one_core,
        scaling,
        compiling,
        memory,
        python,
        pull_request,
        campaign,
    )
}
CHECKOUT = JOBS.parents[2]


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> int:
    listing = "\n".join(f"  {name:12} {measure.__doc__}" for name, measure in MEASURES.items())
    parser = argparse.ArgumentParser("tests/bench/run", epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help="of those below (default: all)")
    parser.add_argument("--build", type=Path, default=CHECKOUT / "build", help="the build folder")
    parser.add_argument("--seconds", type=float, default=5, help="for each rate (default: 5)")
    parser.add_argument("--soak-cases", type=int, default=10_000_000, help="of the long run (default: 10 million)")
    parser.add_argument("--campaign-seconds", type=float, default=1800, help="of the campaigns (default: 1800)")
    parser.add_argument("--faulty", type=Path, nargs="+", help="jobs to time (default: the examples' faulty.toml)")
    flags = parser.parse_args()
    if unknown := set(flags.measures) - set(MEASURES):
        parser.error(f"there is no measure {', '.join(unknown)}")
    faulty = flags.faulty or [
        job for job in CHECKOUT.glob("kernels/*/faulty.toml") if "[triton]" not in job.read_text()
    ]

    with tempfile.TemporaryDirectory() as work:
        rig = Rig(flags.build.resolve(), Path(work), flags.seconds, flags.soak_cases, flags.campaign_seconds, faulty)
        processor = "".join(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1])
        print(f"{len(CORES)} cores of {processor}, {rig.gpu or 'no GPU'}\n")
        print_row(["measure", "warpcheck", "baseline", "ratio", "target"])
        print_row(["---"] * 5)
        for name in flags.measures or MEASURES:
            try:
                for row in MEASURES[name](rig):
                    print_row(row.cells())
            except (Lacking, ModuleNotFoundError) as lack:
                print_row([name, "", "", "", f"not measured: needs {getattr(lack, 'name', lack)}"])
    return 0


sys.exit(main())
