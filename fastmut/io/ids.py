"""Which patient a sample belongs to, and which of a patient's samples is used."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from fastmut.cohort import Account
from fastmut.errors import InputError
from fastmut.io.account import leave_out
from fastmut.io.cells import examples, key

MAX_PATIENTS = 10_000_000
PRIMARY, UNSTATED, NEW_PRIMARY, RECURRENT, METASTATIC, MODEL, NORMAL = range(7)

_BARCODE = re.compile(
    r"(?:(TCGA)[-._ ](\w\w)[-._ ]([A-Z0-9]{4})|(TARGET)[-._ ](\d\d)[-._ ]([A-Z0-9]{6}))(?:[-._ ](\d\d)?.*)?",
    re.IGNORECASE,
)
_SAMPLE_CODES = {
    **dict.fromkeys((1, 3, 9), PRIMARY),
    **dict.fromkeys((2, 4, 40), RECURRENT),
    **dict.fromkeys((6, 7), METASTATIC),
    **dict.fromkeys(range(10, 30), NORMAL),
    5: NEW_PRIMARY,
}
_SAMPLE_TYPES = (
    (NORMAL, re.compile("^normal(?!like)|^germline|adjacent|^(?!.*(tumou?r|abnormal|matched|like)).*normal")),
    (MODEL, re.compile("cellline|xenograft|organoid")),
    (METASTATIC, re.compile("^met$|metasta")),
    (RECURRENT, re.compile("recurr|relapse|progress")),
    (NEW_PRIMARY, re.compile("newprimary|priorprimary|subsequentprimary|synchronous")),
    (PRIMARY, re.compile("primary|diagnosis")),
)
# What R's make.names and MSK-IMPACT's sample suffix do to an id.
_RESPELLINGS = re.compile(r"^x(?=\d)|[-.]t\d\d[-.]i[mh]\d$")
_PUNCTUATION = re.compile(r"[-._ /]")


@dataclass
class Samples:
    """What the inputs say about samples: the patient of each, and its kind, from PRIMARY to NORMAL."""

    patients: dict[str, str] = field(default_factory=dict)
    kinds: dict[str, int] = field(default_factory=dict)

    def patient(self, sample: str) -> str:
        name = self.patients.get(sample, sample)
        match = _BARCODE.fullmatch(sample) or (name is not sample and _BARCODE.fullmatch(name))
        return "-".join(filter(None, match.groups()[:6])).upper() if match else name

    def kind(self, sample: str) -> int:
        match = _BARCODE.fullmatch(sample)
        if match and match[7]:
            return _SAMPLE_CODES.get(int(match[7]), MODEL)
        return self.kinds.get(sample, UNSTATED)

    def choose(
        self, samples: Sequence[str], account: Account | None, where: str, *, last_resort: Collection[str] = ()
    ) -> dict[str, int]:
        """The position of each patient's one sample: the most primary tumour, and of equals the first id.

        A sample in `last_resort` gives way to another of its kind.
        """
        if len(samples) > MAX_PATIENTS:
            raise InputError(f"{where} has {len(samples):,} samples; the limit is {MAX_PATIENTS:,}.")

        def rank(position: int) -> tuple[int, bool, str]:
            return self.kind(samples[position]), samples[position] in last_resort, samples[position]

        chosen: dict[str, int] = {}
        normals, extra = [], []
        for position, sample in enumerate(samples):
            if self.kind(sample) == NORMAL:
                normals.append(sample)
            elif (other := chosen.setdefault(patient := self.patient(sample), position)) != position:
                chosen[patient], worse = sorted((other, position), key=rank)
                extra.append(samples[worse])
        leave_out(account, f"{where}: normal sample", normals)
        leave_out(account, f"{where}: a further sample of the same patient", extra)
        return chosen

    def match(self, ids: Sequence[str], cohort: Iterable[str]) -> list[str | None]:
        """For each id, the cohort's name for the same patient, if it has one.

        Ids that differ only in letter case or punctuation match where that leaves no doubt.
        """
        names = list(cohort)
        wanted = set(names)
        found: list[str | None] = [name if name in wanted else None for name in ids]
        if None not in found or wanted.issubset(found):
            return found
        by_patient = {patient: names[position] for patient, position in self.choose(names, None, "the cohort").items()}
        patients = [self.patient(name) for name in ids]
        found = [name or by_patient.get(patient) for name, patient in zip(found, patients, strict=True)]
        if None in found and (unmatched := wanted.difference(found)):
            theirs = _by_spelling(unmatched)
            ours = _by_spelling({patient for patient, name in zip(patients, found, strict=True) if name is None})
            respelled = {ours[spelling]: theirs[spelling] for spelling in ours.keys() & theirs.keys()}
            found = [name or respelled.get(patient) for name, patient in zip(found, patients, strict=True)]
        return found


def is_barcode(name: str) -> bool:
    return _BARCODE.fullmatch(name) is not None


def sample_kind(description: str) -> int:
    """The kind of sample that a word such as `Metastasis` describes."""
    word = key(description)
    return next((kind for kind, pattern in _SAMPLE_TYPES if pattern.search(word)), UNSTATED)


def no_overlap(name: str, ids: Iterable[str], cohort: Iterable[str]) -> InputError:
    return InputError(
        f"{name} shares no patient with the cohort: it has {examples(dict.fromkeys(ids))}, and the cohort has "
        f"{examples(cohort)}. Use the same ids, or add a clinical table with both a patient and a sample column."
    )


def _by_spelling(ids: Collection[str]) -> dict[str, str]:
    spellings = [_PUNCTUATION.sub("-", _RESPELLINGS.sub("", name.casefold())) for name in ids]
    counts = Counter(spellings)
    return {spelling: name for spelling, name in zip(spellings, ids, strict=True) if counts[spelling] == 1}
