"""Checks an installed Tutti against the MPI Forum's description of the C procedures.

Usage: python ci/compare-forum.py PREFIX. It needs the package pympistandard.
"""

import re
import subprocess
import sys
from pathlib import Path

import pympistandard  # type: ignore[import-untyped]

# The standard ABI leaves out whatever takes or gives an MPI_Fint or a Fortran status.
FORTRAN_TYPES = re.compile(r"MPI_Fint|MPI_F08_status")
# What MPI 3.0 removed, and MPICH's ABI keeps.
REMOVED = {
    "MPI_Address",
    "MPI_Errhandler_create",
    "MPI_Errhandler_get",
    "MPI_Errhandler_set",
    "MPI_Type_extent",
    "MPI_Type_hindexed",
    "MPI_Type_hvector",
    "MPI_Type_lb",
    "MPI_Type_struct",
    "MPI_Type_ub",
}


def prototypes() -> dict[str, str]:
    """The Forum's prototype of each name."""
    pympistandard.use_api_version(1)
    forms = []
    for procedure in pympistandard.all_iso_c_procedures():
        forms.append(procedure.express.iso_c)
        if procedure.has_embiggenment():
            forms.append(procedure.express.embiggen.iso_c)
    # The package prints an ellipsis in LaTeX, and drops a star from MPI_Info_create_env.
    texts = {form.name: str(form).replace(r"\ldots", "...") for form in forms}
    return {name: text.replace("char argv[]", "char* argv[]") for name, text in texts.items()}


def exports(library: Path) -> set[str]:
    """The functions that a library defines."""
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    return set(re.findall(r" [TW] (\w+)$", table, re.MULTILINE))


def check(library: Path, compiler: Path, wanted: dict[str, str], extra: set[str]) -> bool:
    """Whether the library has exactly these `MPI_` names, as its header declares them."""
    found = exports(library)
    names = wanted.keys() | extra
    missing = (names | {f"P{name}" for name in names}) - found
    unknown = {name for name in found if name.startswith("MPI_")} - names
    for problem, culprits in ("lacks", missing), ("also has", unknown):
        if culprits:
            print(f"{library.name} {problem}", *sorted(culprits))

    # The first line fails if the header lacks the name, and the second if its type differs.
    lines = [f"enum {{ has_{name} = sizeof &{name} }};\n{text};" for name, text in wanted.items()]
    source = "\n".join(["#include <mpi.h>", *lines])
    command = [str(compiler), "-fsyntax-only", "-xc", "-"]
    status = subprocess.run(command, input=source, text=True, check=False).returncode
    agrees = not (missing or unknown or status)
    if agrees:
        print(f"{library.name}: all {len(wanted)} of the Forum's procedures, with their signatures")
    return agrees


def main(prefix: Path) -> int:
    """Checks both ABIs."""
    everything = prototypes()
    portable = {name: text for name, text in everything.items() if not FORTRAN_TYPES.search(text)}
    outcomes = [
        check(prefix / "lib/libmpi.so.12", prefix / "bin/mpicc", everything, REMOVED),
        check(prefix / "lib/libmpi_abi.so.1", prefix / "bin/mpicc_abi", portable, set()),
    ]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
