#!/usr/bin/env python3
"""PyTorch as a peer of nnbench's kernels.

nnbench list --json --suite headline > cases.json
torch_peer.py time cases.json --out torch-results
nnbench report nnbench-results torch-results

nnbench --suite edge --verify-only --dump dump
torch_peer.py check dump
"""

import argparse
import os
import sys
from pathlib import Path

from peer.cases import RequestError, read_cases


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    time = commands.add_parser("time", help="time PyTorch on the cases, and write results.json")
    time.add_argument("cases", type=Path, help="the output of `nnbench list --json`, or /dev/stdin")
    time.add_argument("--out", type=Path, default=Path("torch-results"), help="default: %(default)s")
    time.add_argument("--mode", choices=["eager", "compile"], help="only this one; default: both")
    time.add_argument("--device", default="cuda", help="as PyTorch names it; default: %(default)s")
    time.add_argument("--hot", action="store_true", help="do not flush the cache before each sample")
    time.add_argument(
        "--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 12), help="processes that compile"
    )
    check = commands.add_parser("check", help="compare nnbench's references with PyTorch in f64, on the CPU")
    check.add_argument("dump", type=Path, help="the folder that `nnbench --dump` wrote")
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> int:
    # PyTorch takes seconds to import, so --help and a bad case list do without it.
    if arguments.command == "check":
        from peer.check import check

        return 0 if check(arguments.dump) else 1
    cases = read_cases(arguments.cases)
    from peer.measure import measure

    modes = [arguments.mode] if arguments.mode else ["eager", "compile"]
    measure(cases, modes, arguments.device, not arguments.hot, arguments.jobs, arguments.out)
    return 0


def main() -> int:
    try:
        return run(parse_arguments())
    except (RequestError, ModuleNotFoundError) as error:
        print(f"torch_peer.py: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
