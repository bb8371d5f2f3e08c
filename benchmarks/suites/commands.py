"""Each command in a fresh process, as a user waits for it, and the cost of starting at all."""

import tempfile
from pathlib import Path

from ..cohorts import from_demo, write
from ..inputs import sizes
from ..processes import run_fastmut, run_python

_PATIENTS = sizes(300, 9000)


def _arguments(command, patients, out):
    folder = Path(f"cohort{patients}")
    maf, result, view = folder / "mutations.maf", folder / "result", folder / "view0.tsv"
    clinical = ["--clinical", folder / "clinical.tsv"]
    return {
        "subtype": ["subtype", maf, *clinical, "--out", out],
        "subtype --omics": ["subtype", maf, *clinical, f"--omics=mrna={view}", "--out", out],
        "inspect": ["inspect", maf, *clinical],
        "compare": ["compare", maf, *clinical, "--drivers-only", "--out", out],
        "evaluate": ["evaluate", result, *clinical, "--out", out],
        "assign": ["assign", result, maf, "--out", out],
        "explain": ["explain", result, "P000001", "P000002"],
        "drivers": ["drivers", result, maf, "--expression", view, "--out", out],
        "signature": ["signature", result, "--expression", view, *clinical, "--out", out],
    }[command]


class _Measured:
    """A process takes seconds, so `setup_cache` runs each once for both measures."""

    timeout = 1800

    def track_time(self, measured, *case):
        return measured[case][0]

    def track_peak_memory(self, measured, *case):
        return measured[case][1]

    track_time.unit, track_peak_memory.unit = "seconds", "bytes"


class Commands(_Measured):
    commands = (
        "subtype",
        "subtype --omics",
        "inspect",
        "compare",
        "evaluate",
        "assign",
        "explain",
        "drivers",
        "signature",
    )
    params = (list(commands), _PATIENTS)
    param_names = ("command", "patients")

    def setup_cache(self):
        run_fastmut("warmup")
        for patients in _PATIENTS:
            folder = Path(f"cohort{patients}")
            run_fastmut(
                "subtype", write(from_demo(patients, n_views=1), folder)[0], "--no-report", "--out", folder / "result"
            )
        return {
            (command, patients): run_fastmut(*_arguments(command, patients, f"{command} {patients}"))
            for command in self.commands
            for patients in _PATIENTS
        }


class Start(_Measured):
    params = (["import", "--help", "demo, cold", "demo, warm", "warmup, warm"],)
    param_names = ("step",)

    def setup_cache(self):
        run_fastmut("warmup")
        with tempfile.TemporaryDirectory() as cache:
            measured = {
                "import": run_python("-c", "import fastmut"),
                "--help": run_fastmut("--help"),
                "demo, cold": run_fastmut("demo", NUMBA_CACHE_DIR=cache),
                "demo, warm": run_fastmut("demo", NUMBA_CACHE_DIR=cache),
                "warmup, warm": run_fastmut("warmup"),
            }
        return {(step,): values for step, values in measured.items()}
