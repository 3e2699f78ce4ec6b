"""Runs the file-system cases of WebAssembly/wasi-testsuite in Carrel, and prints how each went.

    python3 tests/wasi_testsuite.py target/debug/carrel PATH/TO/wasi-testsuite

The cases for WASI 0.1 reach 0.2 through its adapter. Those in Rust become one plain component,
and those in C one extension. Each runs in an instance of its own, with `fs.read=.` and
`fs.write=.`.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MANIFEST = """
[package]
name = "wasi_tests"
edition = "2021"
[lib]
crate-type = ["cdylib"]
[dependencies]
libc = "0.2"
once_cell = "1"
wasip1 = "1"
wit-bindgen = "0.61"
[workspace]
"""

EXPORT = """
extern crate self as wasi_tests;
wit_bindgen::generate!({inline: "package a:b; world c { export run: func(name: string); }"});
struct Cases;
export!(Cases);
impl Guest for Cases {
    fn run(name: String) { match &*name { ARMS _ => unreachable!() } }
}
"""


def cases(folder: Path, ending: str) -> list[Path]:
    """Those whose settings give them a folder."""
    with_root = (path for path in folder.glob("*.json") if "root" in json.loads(path.read_text()))
    return sorted(path.with_suffix(ending) for path in with_root)


def rust_project(suite: Path, project: Path) -> list[Path]:
    shutil.copytree(suite / "tests/rust/wasm32-wasip1/src", project / "src")
    found = cases(project / "src/bin", ".rs")
    library = "#![allow(warnings)]\n" + (project / "src/lib.rs").read_text()
    for case in found:
        case.write_text(case.read_text().replace("fn main(", "pub fn main("))
        library += f'#[path = "bin/{case.name}"] mod {case.stem};\n'
    arms = "".join(f'"{case.stem}" => {case.stem}::main(),' for case in found)
    (project / "src/lib.rs").write_text(library + EXPORT.replace("ARMS", arms))
    (project / "Cargo.toml").write_text(MANIFEST)
    return found


def c_project(suite: Path, project: Path) -> list[Path]:
    project.mkdir()
    found = cases(suite / "tests/c/src", ".c")
    declarations, calls = "", ""
    for number, case in enumerate(found):
        (project / case.name).write_text(f"#define main case_{number}\n{case.read_text()}")
        takes_arguments = "argc" in case.read_text()
        declarations += f"int case_{number}({'int, char **' if takes_arguments else 'void'});\n"
        call = f"case_{number}({'0, 0' if takes_arguments else ''})"
        calls += f'if (!strcmp(name, "{case.stem}") && {call}) carrel_fail("failed");\n'
    (project / "main.c").write_text(
        f"#include <carrel.h>\n#include <string.h>\n{declarations}"
        "static void run(const carrel_json *given) {"
        f'const char *name = carrel_text(given, "name");\n{calls}}}\n'
        'void carrel_activate(void) { carrel_tool("run", "", "{\\"type\\":\\"object\\"}", run); }'
    )
    return found


def play(carrel: str, component: Path, case: Path, work: Path) -> bool:
    shutil.copytree(case.parent / "fs-tests.dir", work)
    grants = [f"--allow={grant}" for grant in ("tools.register", "fs.read=.", "fs.write=.")]
    command = [carrel, "run", "--no-config", "--json", f"--cwd={work}", str(component), *grants]
    line = f":tool run {json.dumps({'name': case.stem})}\n"
    printed = subprocess.run(command, input=line, text=True, capture_output=True, check=True).stdout
    rows = [json.loads(row) for row in printed.splitlines()]
    has_passed = not next(row for row in rows if row["type"] == "tool")["result"].get("isError")
    print("ok    " if has_passed else "FAILED", case.name)
    for row in [] if has_passed else rows:
        if said := row.get("text") or row.get("message"):
            print("      ", said[:200].strip())
    return has_passed


def main(carrel: str, suite: Path) -> None:
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        for make in (rust_project, c_project):
            project = Path(scratch, make.__name__)
            found = make(suite, project)
            component = project.with_suffix(".wasm")
            build = [carrel, "build", str(project), "-o", str(component)]
            subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
            outcomes += [play(carrel, component, it, Path(scratch, it.name)) for it in found]
    print(f"{sum(outcomes)} of {len(outcomes)} pass")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
