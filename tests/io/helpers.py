import csv
import io

from hypothesis import strategies as st

GENES = ["APC", "BRAF", "EGFR", "KMT2D", "KRAS", "PIK3CA", "PTEN", "SEPTIN9", "TERT", "TP53"]
IDS = st.sampled_from(["007", "7", "1e5", "NA", "P 1", "a,b", "x;y", 'q"r', "Zoë", "患者1", "=1+1", "#3", "-5", "s_9"])
STYLES = st.fixed_dictionaries(
    {
        "separator": st.sampled_from("\t,;"),
        "ending": st.sampled_from(["\n", "\r\n", "\r"]),
        "quote_all": st.booleans(),
        "title": st.sampled_from(["", "Table S1", "# exported, 2024"]),
        "empty_row": st.booleans(),
        "trailing_separator": st.booleans(),
        "bom": st.booleans(),
    }
)


def saved(rows, style):
    """The rows as some program or person would save them."""
    rows = [[*row, *[""] * style["trailing_separator"]] for row in rows]
    if style["empty_row"]:
        rows.insert(2, [""] * len(rows[0]))
    lines = [style["title"], ""] if style["title"] else []
    quoting = csv.QUOTE_ALL if style["quote_all"] else csv.QUOTE_MINIMAL
    for row in rows:
        csv.writer(text := io.StringIO(), delimiter=style["separator"], quoting=quoting).writerow(row)
        lines.append(text.getvalue().removesuffix("\r\n"))
    return style["ending"].join([*lines, ""]).encode("utf-8-sig" if style["bom"] else "utf-8")


def mutated(cohort):
    """Each sequenced patient's genes."""
    rows = zip(cohort.patients, cohort.mutations.toarray(), cohort.sequenced, strict=True)
    return {patient: set(cohort.genes[row > 0]) for patient, row, sequenced in rows if sequenced}


def notes(cohort):
    return " ".join(cohort.account.notes)
