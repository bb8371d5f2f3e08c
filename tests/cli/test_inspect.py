from click.testing import CliRunner

from fastmut.cli.main import main


def test_inspect_accounts_for_everyone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.csv").write_text("p1,TP53\np2,KRAS\n")
    (tmp_path / "c.csv").write_text("id,time,status\np1,5,2\np2,6,1\np3,7,1\n")
    (tmp_path / "e.csv").write_text("gene,p1,p2\nTP53,1.5,2\n")
    arguments = ["inspect", "m.csv", "--clinical", "c.csv", "--omics", "rna=e.csv"]

    refused = CliRunner().invoke(main, arguments)
    assert refused.exit_code == 1 and refused.output.count("\n") == 1 and "--death-value" in refused.output

    output = CliRunner().invoke(main, [*arguments, "--death-value", "2"]).output
    for fact in ("m.csv: 2 patients, 2 genes", "rna from e.csv", "status = status", "(1 death)", "no other data: p3"):
        assert fact in output
