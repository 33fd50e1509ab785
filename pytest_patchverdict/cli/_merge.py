"""patchverdict merge: join the shards of one pass."""

import argparse
from pathlib import Path

from pytest_patchverdict._files import write_json
from pytest_patchverdict._text import counted, printable
from pytest_patchverdict.cli._output import cases_of, check_output
from pytest_patchverdict.study.results import merge_shards, read_results


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", type=Path, metavar="RESULT", help="a shard, or a folder of them")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the file to write")


def run(arguments: argparse.Namespace) -> int:
    output, found = arguments.output, read_results(arguments.results)
    # A folder may also hold whole passes, such as the last merge.
    shards = [x for x in found if "shard" in x[1].settings or x[0] in arguments.results] or found
    check_output(output, (path for shard in shards for path in (shard[0], *cases_of(*shard))))
    merged = merge_shards(shards, output.parent)
    write_json(output, merged.as_saved())
    cases, parts = counted(len(merged.rows), "case"), counted(len(shards), "shard")
    print(printable(f"Wrote {cases} from {parts} to {output}.\nNext: patchverdict score {output}"))
    return 0
