"""Writes to standard output one of the files that follow from the table of MPI calls.

The generated wrappers hold no logic: they string together functions of src/probe/mpi.
"""
import argparse
import re
from typing import Callable, Dict, Iterator, List, NamedTuple, Tuple

from mpi_table import Form, Function, Parameter, counted_calls, read_table

SCALARS = {"void": "void", "char": "char", "int": "int", "MPI_Count": "int64_t",
           "MPI_Offset": "int64_t", "MPI_Aint": "intptr_t"}
# MPI_Pcontrol's further arguments mean something to other tools; these many are passed on.
VARIADIC = [Parameter("MPI_Aint", f"more{number}") for number in range(5)]
INDEPENDENT_FILE_CALL = re.compile(r"MPI_File_((read|write)(_at|_shared)?|seek|get_\w+|delete)")


class Path(NamedTuple):
    """The conditions under which a path does each kind of bookkeeping, as C; empty for always."""
    readable: str
    credits: str
    succeeded: str
    ticks: str  # that the call took


SUCCEEDED = "RS_LIKELY(result == RS_MPI_SUCCESS)"
FAST = Path(readable="", credits=SUCCEEDED, succeeded=SUCCEEDED, ticks="ticks")
SLOW = Path(readable="visit.readable", credits="rs_mpi_counts(&visit, result)",
            succeeded=f"{SUCCEEDED} && visit.readable && visit.counted", ticks="visit.ticks")


def erased(type_: str) -> str:
    """What stands for a type of mpi.h's, under any MPI."""
    base = type_.replace("const", "").strip(" *")
    if base in SCALARS:
        return type_.replace(base, SCALARS[base])
    return type_.replace(base, "void" if "*" in type_ else "rs_mpi_handle")


def all_parameters(function: Function) -> List[Parameter]:
    return function.parameters + (VARIADIC if function.variadic else [])


def declared(function: Function) -> str:
    parameters = [f"{erased(type_)} {name}" for type_, name in all_parameters(function)]
    return ", ".join(parameters) or "void"


def arguments(function: Function) -> str:
    return ", ".join(name for _, name in all_parameters(function))


def prototype(function: Function, spell: Callable[[str], str]) -> str:
    types = [spell(type_) for type_, _ in function.parameters] + ["..."] * function.variadic
    return ", ".join(types) or "void"


def real_call(function: Function, pointer: str) -> List[str]:
    cast = f"(int (*)({prototype(function, erased)}))"
    return ["RS_MPI_NOTICE_UNWINDING();",
            f"const int result = ({cast}{pointer})({arguments(function)});"]


def number(function: Function) -> str:
    return "0" if function.fact("kind") == "uncounted" else f"RS_CALL_{function.call}"


def when(condition: str, statements: List[str]) -> List[str]:
    if not condition or not statements:
        return statements
    return [f"if ({condition}) {{", *(f"    {statement}" for statement in statements), "}"]


def completion(function: Function) -> Tuple[str, str, List[str]]:
    """Splits `one(count, requests, flag, index)` into its kind, its requests and its outputs."""
    kind, count, requests, *outputs = re.findall(r"\w+", function.fact("completes"))
    return kind, f"{count}, {requests}", outputs


def completed(function: Function, result: str, outputs: List[str]) -> str:
    kind = completion(function)[0]
    return f"rs_mpi_completed_{kind}(tally, &watch, {result}, {', '.join(outputs)});"


def preparations(function: Function, path: Path) -> List[str]:
    lines = []
    if function.fact("arrives"):
        lines.append(f"const enum rs_mpi_arrival arrival = rs_mpi_{function.fact('arrives')};")
        if function.form == Form.BLOCKING:
            lines.append("struct rs_mpi_status spare = { 0 };")
            lines += when(path.readable, ["status = rs_mpi_status_or(status, &spare);"])
    if function.fact("completes"):
        requests = completion(function)[1]
        lines.append("struct rs_mpi_watch watch;")
        lines += when(path.readable, [f"status = rs_mpi_watch(tally, &watch, {requests}, status);"])
    return lines


def may_wait(function: Function) -> bool:
    if function.fact("completes"):
        return not function.fact("finds")
    return bool(function.fact("waits")) and function.form == Form.BLOCKING


def never_waits(function: Function) -> bool:
    return function.form != Form.BLOCKING or bool(function.fact("after"))


def noting_of_requests(function: Function, path: Path, outputs: List[str]) -> List[str]:
    if not may_wait(function):
        return []
    done = {"one": f"1, {outputs[-1]}", "all": "watch.count, NULL",
            "some": f"watch.count > 0 ? *{outputs[0]} : 0, {outputs[-1]}"}[completion(function)[0]]
    return when(f"{path.succeeded} && rs_mpi_is_long(tally, {path.ticks})",
                [f"rs_mpi_note_wait_for_requests(tally, {path.ticks}, &watch, {done});"])


def noting(function: Function, path: Path, amounts: str) -> List[str]:
    partners = f"rs_mpi_on_{function.fact('waits')}"
    note = f"rs_mpi_note_wait(tally, {path.ticks}, {amounts}, {partners});"
    return when(f"rs_mpi_is_long(tally, {path.ticks})", [note] if may_wait(function) else [])


def expected_sender(function: Function) -> str:
    known = function.fact("arrives").endswith("(source)")
    return "rs_mpi_expected_sender(source, comm)" if known else "RS_MPI_OTHER_PEER"


def crediting(function: Function, path: Path) -> List[str]:
    call, moves, arrives = number(function), function.fact("moves"), function.fact("arrives")
    blocks = function.form == Form.BLOCKING
    moved = f"rs_mpi_{moves or 'nothing()'}"
    if arrives and blocks:
        moved = f"rs_mpi_with_arrival({moved}, arrival, status)"
    lines = [f"const struct rs_mpi_moved moved = {moved};",
             f"rs_mpi_count(tally, tally->site, {call}, moved);"]
    if path is FAST and send_arguments(function):
        lines.append(f"rs_mpi_remember_send(tally, {call}, key, {send_arguments(function)}, "
                     "moved);")
    if blocks:
        return lines + noting(function, path, "moved.sent, moved.received")
    if arrives:
        return lines + [f"rs_mpi_await(tally, {call}, arrival, {expected_sender(function)}, "
                        "request);"]
    return lines + ["rs_mpi_post(tally, moved);"]


def file_keeping(function: Function) -> List[str]:
    moves, arrives = function.fact("moves"), function.fact("arrives")
    blocks, known = function.form == Form.BLOCKING, f"{SUCCEEDED} && visit.readable"
    amount = (f"rs_mpi_{moves}.sent" if moves else
              "rs_mpi_with_arrival(rs_mpi_nothing(), arrival, status).received"
              if arrives and blocks else "")
    collective = blocks and not INDEPENDENT_FILE_CALL.fullmatch(function.call)
    members = ["visit.ticks", f"{known} ? {amount} : 0" if amount else "0", SUCCEEDED,
               str(collective).lower()]
    use, subjects = function.fact("file").split("(")
    lines = [f"const struct rs_mpi_file_call call = {{ {', '.join(members)} }};",
             f"rs_mpi_file_{use}(call, {subjects};"]
    if not blocks:
        lines += when(known, [f"rs_mpi_await(tally, {number(function)}, "
                              f"{'arrival' if arrives else 'RS_MPI_FILE_DATA'}, "
                              f"rs_mpi_file_as_sender(file, RS_FILE_{use.upper()}), request);"])
    return when("tally", lines)


def bookkeeping(function: Function, path: Path) -> List[str]:
    moves, arrives = function.fact("moves"), function.fact("arrives")
    if function.fact("file"):
        return file_keeping(function)
    if function.fact("completes"):
        outputs = completion(function)[2]
        return [*noting_of_requests(function, path, outputs),
                *when(path.readable, [completed(function, "result", outputs)])]
    if function.fact("after"):
        return when(path.succeeded, [f"rs_mpi_{function.fact('after')};"])
    if not moves and not arrives:
        return when(path.succeeded, noting(function, path, "0, 0"))
    if function.form == Form.PERSISTENT:
        # Remembered even while counting is paused, since it may be started after.
        moved, arrival = moves or "nothing()", "arrival" if arrives else "RS_MPI_NO_ARRIVAL"
        return when(f"{SLOW.credits} || ({SUCCEEDED} && {SLOW.readable})",
                    [f"rs_mpi_persist(tally, {number(function)}, rs_mpi_{moved}, {arrival}, "
                     f"{expected_sender(function)}, request);"])
    return when(path.credits, crediting(function, path))


def definition(head: str, body: List[str]) -> str:
    return "\n".join([head, "{", *(f"    {line}" for line in body), "}", ""])


def slow_path(function: Function) -> str:
    before = [f"rs_mpi_{function.fact('before')};"] if function.fact("before") else []
    after = bookkeeping(function, SLOW)
    head = f"static __attribute__((cold, noinline)) int slow_{function.name}({declared(function)})"
    return definition(head, [
        "struct rs_mpi_visit visit;",
        f"rs_mpi_enter(&visit, {number(function)});",
        *(["struct rs_mpi_tally *tally = visit.tally;"] if after else []),
        *before,
        *preparations(function, SLOW),
        *real_call(function, "visit.function"),
        "rs_mpi_leave(&visit, result);",
        *after,
        "return result;"])


def fast_call(function: Function, suffix: str = "") -> List[str]:
    """Follows the declarations of `tally` and `next`."""
    kept = "const uint64_t ticks = " if may_wait(function) else ""
    return [f"rs_mpi_begin{suffix}(tally, {number(function)}, RS_MPI_FRAME);",
            *real_call(function, "next"),
            f"{kept}rs_mpi_end{suffix}(tally, {number(function)});"]


def fast_path(function: Function) -> List[str]:
    return [*preparations(function, FAST), *fast_call(function), *bookkeeping(function, FAST),
            "return result;"]


def outputs_of(function: Function) -> List[str]:
    return completion(function)[2] if function.fact("completes") else [function.fact("finds")]


def lean_start(function: Function) -> List[str]:
    """For a poll, or a wait without claims. Values that are needed after a call wait in memory,
    and not in registers that would have to be saved and restored."""
    lines = [f"const int *const volatile kept_{name} = {name};"
             for name in outputs_of(function) if name != "NULL"]
    if function.fact("completes"):
        lines += ["struct rs_mpi_watch watch;",
                  f"status = rs_mpi_watch_unclaimed(&watch, {completion(function)[1]}, status);"]
    return lines


def lean_finish(function: Function, result: str) -> List[str]:
    if not function.fact("completes"):
        return [f"return {result};"]
    kept = [name if name == "NULL" else f"kept_{name}" for name in outputs_of(function)]
    return ["watch.claims = NULL;", *noting_of_requests(function, FAST, kept),
            f"return {completed(function, result, kept)}"]


def poll(function: Function, timed: bool) -> List[str]:
    in_vain = f"RS_LIKELY(result == RS_MPI_SUCCESS && !*kept_{function.fact('finds')})"
    if not timed:
        in_vain += " && rs_mpi_is_same_jiffy(&tally->stretch)"
    return [*lean_start(function),
            *fast_call(function, "" if timed else "_untimed"),
            *when(in_vain,
                  [f"rs_mpi_count_down(tally, {number(function)});", "return RS_MPI_SUCCESS;"]),
            "const volatile int kept_result = result;",
            "rs_mpi_interrupt_stretch(tally, RS_MPI_IN_POLL);",
            *lean_finish(function, "kept_result")]


def send_arguments(function: Function) -> str:
    """Empty unless all that it does is send."""
    moves = function.fact("moves")
    if not moves.startswith("send(") or function.fact("arrives"):
        return ""
    return f"(struct rs_mpi_send_arguments){{ {moves[len('send('):-1]} }}"


def known_send(function: Function) -> List[str]:
    call = number(function)
    counted = f"(tally, {call}, known);"
    rest = (when("rs_mpi_is_long(tally, ticks)",
                 ["return rs_mpi_note_long_send(tally, ticks, known);"])
            if function.form == Form.BLOCKING else
            ["rs_mpi_post(tally, rs_mpi_moving(known->bytes, RS_MPI_NOTHING));"])
    return [f'_Static_assert((int){call} < RS_MPI_KNOWN_SENDS, "it has entries of its own");',
            "const struct rs_mpi_known_send *known =",
            f"    rs_mpi_enter_known_send(tally, {call}, RS_MPI_CALLER, "
            f"{send_arguments(function)});",
            *when("RS_LIKELY(known)", [
                *fast_call(function),
                *when(SUCCEEDED, [
                    *when("!RS_LIKELY(!tally->has_overlap)",
                          [f"return rs_mpi_count_overlapped_send{counted}"]),
                    f"rs_mpi_count_known_send{counted}", *rest]),
                "return result;"])]


def other_send(function: Function) -> List[str]:
    """Follows RS_MPI_ROUTE."""
    at_site = f"rs_mpi_enter_known_site(tally, {number(function)}, rs_mpi_route.caller)"
    return ["const uint64_t key = rs_mpi_send_key(rs_mpi_route.caller);",
            *when(f"!rs_mpi_is_fast(tally) || !{at_site}",
                  [f"return slow_{function.name}({arguments(function)});"]),
            *fast_path(function)]


def hot_body(function: Function, slow: List[str], general: str) -> List[str]:
    claims = function.fact("completes") and f"rs_mpi_needs_claims({completion(function)[1]})"
    to_general = [f"return {general}({arguments(function)});"]
    to_claiming = when(claims, to_general) if claims else []
    at_site = f"rs_mpi_enter_known_site(tally, {number(function)}, RS_MPI_CALLER)"
    if function.fact("finds"):
        state = f"(tally, {number(function)})"
        untimed = (f"!{claims} && " if claims else "") + (
            f"rs_mpi_enter_untimed(tally, {number(function)}, RS_MPI_CALLER)")
        return [f'_Static_assert((int){number(function)} < RS_MPI_POLL_LIMIT, "it has a sample");',
                *when(f"RS_LIKELY({untimed})", poll(function, timed=False)),
                *when(f"!rs_mpi_is_fast_poll{state} || !{at_site}", slow), *to_claiming,
                *poll(function, timed=True)]
    to_slow = when(f"!rs_mpi_is_fast(tally) || !{at_site}", slow)
    if claims:
        return [*to_slow, *to_claiming, *lean_start(function), *fast_call(function),
                *lean_finish(function, "result")]
    if send_arguments(function):
        return [*known_send(function), slow[0], *to_general]
    return [*to_slow, *fast_path(function)]


def entry_point(function: Function, name: str) -> str:
    signature = f"({declared(function)})"
    head = f"static int wrap_{name}{signature}"
    export = f"{head};\nRS_WRAPPER(wrapper_{name}, {name}, wrap_{name}, rs_mpi_accepts);\n"
    slow = [f"RS_MPI_ROUTE(wrapper_{name});",
            f"return slow_{function.name}({arguments(function)});"]
    if (function.fact("kind") != "hot" or function.name != function.call
            or function.form == Form.PERSISTENT):
        return export + definition(head, slow)
    start = ["struct rs_mpi_tally *tally = rs_mpi_fast_tally;",
             f"void *next = rs_target(&wrapper_{name});"]
    text = definition(f"__attribute__((flatten)) {head}",
                      start + hot_body(function, slow, f"general_{name}"))
    if not function.fact("completes") and not send_arguments(function):
        return export + text
    # Apart, so that the usual case need not save its arguments around another call.
    general = f"static __attribute__((noinline, flatten)) int general_{name}{signature}"
    body = other_send(function) if send_arguments(function) else fast_path(function)
    return export + definition(general, start + body) + text


def wrappers(functions: List[Function]) -> Iterator[str]:
    yield '#include "mpi_call_names.h"\n#include "probe/mpi/wrapper.h"\n'
    for function in functions:
        yield slow_path(function)
        yield entry_point(function, function.name)
        yield entry_point(function, f"P{function.name}")


def call_names(functions: List[Function]) -> Iterator[str]:
    lifecycle = sum(function.fact("kind") == "lifecycle" for function in functions)
    calls = counted_calls(functions)
    yield "#pragma once"
    yield f"enum {{\n    RS_MPI_LAST_LIFECYCLE_CALL = {lifecycle},"
    of_files = {function.call for function in functions if function.fact("file")}
    yield f"    RS_MPI_FIRST_FILE_CALL = {len(calls) - len(of_files) + 1},"
    yield from (f"    RS_CALL_{name} = {index}," for index, name in enumerate(calls, start=1))
    yield "};\nstatic const char *const rs_mpi_call_names[] = {\n    0,"
    yield from (f'    "{name}",' for name in calls)
    yield "};\nstatic const char rs_mpi_call_never_waits[] = {\n    0,"
    local = {function.name for function in functions if never_waits(function)}
    yield from (f"    {int(name in local)}," for name in calls)
    yield "};\n#define rs_mpi_is_file_call(call) ((call) >= RS_MPI_FIRST_FILE_CALL)"


def signatures(functions: List[Function]) -> Iterator[str]:
    """For the test that compares the table with an mpi.h."""
    for function in functions:
        yield f"SIGNATURE({function.name}, int({prototype(function, str)}))"


OUTPUTS: Dict[str, Callable[[List[Function]], Iterator[str]]] = {
    "mpi_wrappers.c": wrappers,
    "mpi_call_names.h": call_names,
    "mpi_signatures.h": signatures,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("output", choices=OUTPUTS)
    options = parser.parse_args()
    print("/* Generated from wrappers/mpi_calls.ini. */")
    print("\n".join(OUTPUTS[options.output](read_table(options.table))))


if __name__ == "__main__":
    main()
