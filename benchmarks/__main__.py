"""python -m benchmarks [AREA...]: prints every figure, and exits 1 if one misses its limit or an area fails."""

import argparse
import importlib
import pkgutil
import sys
import traceback
from pathlib import Path

from tests.real.scenarios import scratch_folder

from .harness import Bench

NOT_AREAS = ("__main__", "harness", "timing")


def describe(figure):
    """The two lines that show a figure beside its baseline and its limits."""
    measured = f"{figure.name}: {figure.value:.2f} {figure.unit}"
    compared = f"{figure.ratio:.2f}x {figure.baseline_name} ({figure.baseline:.2f} {figure.unit})"
    verdicts = [f"{limit.text} {'met' if limit.is_met else 'MISSED'}" for limit in figure.limits()]
    if verdicts:
        compared += f"; limit {', '.join(verdicts)}"
    return f"  {measured}\n    {compared}"


def run_area(area):
    """Prints each of an area's figures as it is measured, and returns whether all met their limits."""
    print(area, flush=True)
    all_met = True
    with scratch_folder() as scratch:
        for figure in importlib.import_module(f"{__package__}.{area}").measure(Bench(scratch)):
            print(describe(figure), flush=True)
            if not all(limit.is_met for limit in figure.limits()):
                all_met = False
    return all_met


def main():
    """Measures the areas on the command line, and returns the exit code."""
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [module.name for module in modules if module.name not in NOT_AREAS]
    parser = argparse.ArgumentParser(prog="./dev bench", description="Print the speed and memory figures.")
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"among {', '.join(known)} (default: all)")
    areas = parser.parse_args().areas or known
    if unknown := sorted(set(areas) - set(known)):
        parser.error(f"no area is named {', '.join(unknown)}; there are {', '.join(known)}")
    failed = []
    for area in areas:
        try:
            if not run_area(area):
                failed.append(area)
        except Exception:
            traceback.print_exc()
            failed.append(area)
    if failed:
        print(f"missed a limit or could not run: {', '.join(failed)}", file=sys.stderr)
        return 1
    return 0


raise SystemExit(main())
