import re
import shlex
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from fastmut.cli.main import main

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"


def without_numbers(text):
    return re.sub(r"[=<] ?(?=\d)|\d[\d.,]*(e-\d+)?|\s+", "", text)


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script, commands, output = {}, [], ""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(block, script)
            continue
        for line in block.replace("\\\n", "").splitlines():
            if language == "text":
                assert without_numbers(line) in without_numbers(output), output
                continue
            program, *arguments = shlex.split(line)
            run = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert (program, run.exit_code) == ("fastmut", 0), run.output
            commands.append(arguments[0])
            output = run.stdout
    assert commands == ["inspect", "subtype", "assign", "evaluate", "drivers", "signature"]
    assert set(pd.read_csv("signature/signature.tsv", sep="\t")["gene"]) == set(script["markers"])
    assert "other has 15 of the 20 genes, and confirms" in output
