"""Checks an installed Tutti's modules against the MPI Forum's description of the procedures.

Usage: python ci/compare-fortran.py PREFIX. It needs the package pympistandard.
"""

import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import pympistandard  # type: ignore[import-untyped]


class Argument(NamedTuple):
    name: str
    type: str
    rank: int
    attributes: frozenset[str]


def declared(declaration: str) -> list[Argument]:
    """The arguments in one line. Lengths, and whether a buffer is a target, are ours to choose."""
    line = declaration.lower().replace(" ", "")
    line = re.sub(r"character(\(len=[^)]*\)|\*\(\*\))", "character", line)
    line = re.sub(r"<type>|type\(\*\),dimension\(\*\)", "choice", line)
    words, names = line.split("::")
    kind, *attributes = words.split(",")
    return [
        Argument(
            name,
            kind,
            0 if kind == "choice" or not shape else shape.count(",") + 1,
            frozenset(attributes) - {"target"},
        )
        for name, shape in re.findall(r"(\w+)(\([^)]*\))?", names)
    ]


def arguments(names: str, declarations: list[str]) -> list[Argument]:
    found = {argument.name: argument for line in declarations for argument in declared(line)}
    return [found[name] for name in re.findall(r"\w+", names.lower())]


def ours(module: str) -> dict[str, list[Argument]]:
    """The arguments of each interface in a module's source."""
    bodies = re.findall(
        r"(?:subroutine|function) (\w+)\((.*?)\)\n(.*?)    end\b", module, re.DOTALL
    )
    return {
        name.lower(): arguments(names, re.findall(r"^ *[^! ].*::.*", body, re.MULTILINE))
        for name, names, body in bodies
    }


def theirs(form: Any) -> list[Argument]:
    """The arguments of one of the Forum's bindings."""
    groups = form.groupings.items()
    lines = [f"{kind} :: {', '.join(map(str, members))}" for kind, members in groups]
    return arguments(" ".join(parameter.name for parameter in form.parameters), lines)


def types(found: list[Argument]) -> list[str]:
    return [re.sub("address|count", "wide", argument.type) for argument in found]


def wanted() -> tuple[dict[str, list[Argument]], dict[str, list[Argument]]]:
    """What the `mpi` and `mpi_f08` modules must have, by specific name."""
    pympistandard.use_api_version(1)
    old, new = {}, {}
    for procedure in pympistandard.PROCEDURES.values():
        forms = procedure.express
        name = (forms.f90 or forms.f08 or forms.iso_c).name.lower()
        if name == "mpi_sizeof":
            continue
        if forms.f90:
            old[name] = theirs(forms.f90)
        if forms.f08:
            narrow = theirs(forms.f08)
            suffix = "_f08ts" if "type(*)" in types(narrow) else "_f08"
            new[name + suffix] = narrow
            if procedure.has_embiggenment():
                large = theirs(forms.embiggen.f08)
                # The standard leaves out a twin that the compiler could not tell apart.
                if types(large) != types(narrow):
                    new[f"{name}_c{suffix}"] = large
    old |= {f"p{name}": found for name, found in old.items()}
    new |= {f"p{name}": found for name, found in new.items()}
    for callback in pympistandard.CALLBACKS.values():
        if callback.express.f08:
            new[callback.express.f08.name.lower()] = theirs(callback.express.f08)
    return old, new


def is_excused(name: str, mine: Argument, forum: Argument) -> bool:
    """Two slips in the description: a receive buffer is written, and these arrays are kept."""
    if mine._replace(attributes=forum.attributes) != forum:
        return False
    is_partitioned = re.search("_p(send|recv)_init", name) and mine.name == "buf"
    return bool(is_partitioned or "neighbor_allgatherv_init" in name and mine.name == "displs")


def main() -> None:
    source = (Path(sys.argv[1]) / "include/mpi_modules.f90").read_text()
    modules = dict(re.findall(r"^module (\w+)\n(.*?)^end module", source, re.DOTALL | re.MULTILINE))
    problems, count = [], 0
    for module, procedures in zip(["mpi", "mpi_f08"], wanted(), strict=True):
        found = ours(modules[module])
        for name, expected in procedures.items():
            count += 1
            if name not in found or len(found[name]) != len(expected):
                problems.append(f"{module}: {name} is {found.get(name)}")
                continue
            for mine, forum in zip(found[name], expected, strict=True):
                if mine != forum and not is_excused(name, mine, forum):
                    problems.append(f"{module}: {name} has {mine}, not {forum}")
    print(*problems, f"{count} interfaces, {len(problems)} differences", sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
