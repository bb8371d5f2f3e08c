import pytest

from fastmut import TooLargeError, memory


@pytest.mark.parametrize(
    ("line", "folder", "limit", "usage", "stat"),
    [
        ("0::/job/step", "job", "memory.max", "memory.current", "inactive_file 100\nanon 5"),
        (
            "4:memory:/job/step",
            "memory/job",
            "memory.limit_in_bytes",
            "memory.usage_in_bytes",
            "total_inactive_file 100",
        ),
    ],
)
def test_a_limit_on_an_enclosing_cgroup_counts(line, folder, limit, usage, stat, tmp_path, monkeypatch):
    for name, most in ((folder, "5000"), (f"{folder}/step", "max")):
        (tmp_path / name).mkdir(parents=True)
        for file, text in ((limit, most), (usage, "1000"), ("memory.stat", stat)):
            (tmp_path / name / file).write_text(f"{text}\n")
    (tmp_path / "membership").write_text(f"{line}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    assert memory.available() == 5000 - 1000 + 100


def test_the_refusal_names_the_size_and_the_advice():
    with pytest.raises(TooLargeError, match=r"the job needs about 1048576\.0 GiB .* is free; do less\.$"):
        memory.require(2**50, "the job", "do less")
