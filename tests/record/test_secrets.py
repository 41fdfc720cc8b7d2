"""Secrets in a command reach the job, and no file or report."""
import json
import stat
from pathlib import Path

import pytest

from support import execute, mpirun, preloaded, rankstat, report

SECRET, OTHER = "made-up-value", "made-up-other"
FORMATS = ["text", "markdown", "json", "csv", "html"]


def stored():
    return "".join(str(path) + (path.read_text() if path.is_file() else "")
                   for path in Path("out").rglob("*"))


def shown():
    return "".join(rankstat("report", "out", "--format", name).stdout for name in FORMATS)


def readable_by_others():
    """The names and contents that another user can see."""
    def look(path):
        if not path.lstat().st_mode & stat.S_IROTH or path.is_symlink():
            return {}
        if path.is_file():
            return {path.name: path.read_text()}
        return {name: text for child in path.iterdir()
                for name, text in {child.name: "", **look(child)}.items()}
    return look(Path("out"))


def job(secret=SECRET):
    return [*mpirun(1), "-x", f"API_TOKEN={secret}", "sh", "-c", "echo $API_TOKEN $2", "sh",
            "--password", secret]


def rewrite(path, **members):
    Path(path).write_text(json.dumps({**json.loads(Path(path).read_text()), **members}))


def fnv1a(words):
    value = 0xcbf29ce484222325
    for byte in "".join(f"{word}\0" for word in words).encode():
        value = (value ^ byte) * 0x100000001b3 % 2**64
    return f"{value:016x}"


def test_the_job_has_them_and_resume_tells_them_apart():
    done = rankstat("run", "-o", "out", "--", *job(), umask=0o022)
    assert done.stdout == f"{SECRET} {SECRET}\n"
    assert report()["command"] == job("***")
    assert SECRET not in done.stderr + stored() + shown()
    assert fnv1a(job()) in stored() and fnv1a(job()) not in str(readable_by_others())
    resume = ["run", "--resume", "--repeat", 2, "-o", "out", "--"]
    assert "another value" in rankstat(*resume, *job(OTHER), status=125).stderr
    rankstat(*resume, *job())
    assert [run["used"] for run in report()["runs"]] == [True] * 2


def test_preloaded_bare():
    for secret in SECRET, OTHER, SECRET:
        execute(*job(secret), env=preloaded(OUTPUT="out"), umask=0o022)
    assert (len(report()["runs"]), len(report("out.1")["runs"])) == (2, 1)
    assert report()["command"][-2:] == ["--password", "***"] and SECRET not in stored() + shown()
    assert {name.split("-")[0] for name in readable_by_others()} == {
        "manifest.json", "claims", "inputs", "run", "node"}


def test_results_that_were_stored_unmasked_are_shown_masked_and_resume():
    rankstat("run", "-o", "out", "--", *job())
    request = json.loads(Path("out/manifest.json").read_text())["fingerprint"].split("-")[1]
    rewrite("out/manifest.json", command=job(), fingerprint=f"{fnv1a(job())}-{request}")
    Path("out/input.json").unlink()
    assert SECRET not in shown() + rankstat("compare", "out", "out", "--format", "html").stdout
    assert SECRET not in rankstat("run", "--resume", "-o", "out", "--", "true", status=125).stderr
    rankstat("run", "--resume", "--repeat", 2, "-o", "out", "--", *job())
    assert len(report()["runs"]) == 2


@pytest.mark.parametrize("stored_unmasked", [False, True])
def test_a_sweep_over_secrets(stored_unmasked):
    sweep = ["--sweep", f"API_TOKEN={SECRET},{OTHER}", "-o", "out", "--", "echo", "{API_TOKEN}"]
    done = rankstat("run", *sweep)
    assert done.stdout.split() == [SECRET, OTHER] and "made-up" not in done.stderr + stored()
    if stored_unmasked:
        names = [f"API_TOKEN={value}" for value in (SECRET, OTHER)]
        folders = json.loads(Path("out/sweep.json").read_text())["folders"]
        for folder, name, value in zip(folders, names, (SECRET, OTHER)):
            variant = Path("out", folder).rename(Path("out", name))
            request = json.loads((variant / "manifest.json").read_text())["fingerprint"][16:]
            rewrite(variant / "manifest.json", command=["echo", value],
                    fingerprint=fnv1a(["echo", value]) + request)
            rewrite(variant / "study.json", values=[value])
            (variant / "input.json").unlink()
        rewrite("out/sweep.json", folders=names, names=names)
    assert "made-up" not in shown()
    done = rankstat("run", "--resume", "--repeat", 2, *sweep)
    assert done.stdout.split() == [SECRET, OTHER] and "made-up" not in done.stderr + shown()
    variants = list(Path("out").glob("API_TOKEN*"))
    Path(variants[0], "run-1/node-damaged.json").write_text("{")
    for command in ["report", variants[0]], ["compare", *variants], ["compare", "out", "out"]:
        for name in FORMATS:
            done = rankstat(*command, "--format", name)
            assert "made-up" not in done.stdout + done.stderr
