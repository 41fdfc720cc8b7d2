"""Writes to standard output one of the files that follow from the table of MPI calls."""
import argparse
from typing import Callable, Dict, Iterator, List

from mpi_table import Function, counted_calls, read_table


def call_names(functions: List[Function]) -> Iterator[str]:
    lifecycle = sum(function.fact("kind") == "lifecycle" for function in functions)
    yield f"enum {{ RS_MPI_LAST_LIFECYCLE_CALL = {lifecycle} }};"
    yield "static const char *const rs_mpi_call_names[] = {\n    0,"
    yield from (f'    "{name}",' for name in counted_calls(functions))
    yield "};"


OUTPUTS: Dict[str, Callable[[List[Function]], Iterator[str]]] = {
    "mpi_call_names.h": call_names,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("output", choices=OUTPUTS)
    arguments = parser.parse_args()
    print("/* Generated from wrappers/mpi_calls.ini. */")
    print("\n".join(OUTPUTS[arguments.output](read_table(arguments.table))))


if __name__ == "__main__":
    main()
