"""Reading mutations, matrices, clinical tables and the embedded knowledge."""

import tempfile
from pathlib import Path

from .. import files
from ..inputs import sizes


class _InFolder:
    timeout = 300

    def make_folder(self):
        self._temporary = tempfile.TemporaryDirectory()
        return Path(self._temporary.name)

    def teardown(self, *_):
        self._temporary.cleanup()


class Maf(_InFolder):
    params = sizes(10_000, 100_000, 1_000_000)
    param_names = ("rows",)

    def setup(self, n_rows):
        from fastmut import read_cohort

        self.read, self.path = read_cohort, files.write_maf(self.make_folder() / "calls.maf", n_rows, n_rows // 100)

    def time_read_cohort(self, _):
        self.read(self.path)

    def peakmem_read_cohort(self, _):
        self.read(self.path)


class Matrix(_InFolder):
    params = sizes(100, 1_000, 100_000)
    param_names = ("patients",)

    def setup(self, n_patients):
        from fastmut.io.views import read_matrix

        n_features = min(20 * n_patients, 20_000_000 // n_patients)
        self.read, self.patients = read_matrix, files.patient_ids(n_patients)
        self.path = files.write_matrix(self.make_folder() / "expression.tsv", n_features, n_patients)

    def time_read_matrix(self, _):
        self.read(self.path, patients=self.patients, genes=True)

    def peakmem_read_matrix(self, _):
        self.read(self.path, patients=self.patients, genes=True)


class PatientTables(_InFolder):
    params = sizes(100, 100_000)
    param_names = ("patients",)

    def setup(self, n_patients):
        from fastmut.io.clinical import read_clinical
        from fastmut.io.labels import read_labels
        from fastmut.io.output import write_folder

        self.read_clinical, self.read_labels, self.write_folder = read_clinical, read_labels, write_folder
        self.path = files.write_clinical(self.make_folder() / "clinical.tsv", n_patients)
        self.labels = read_labels(self.path).reset_index()

    def time_read_clinical(self, _):
        self.read_clinical(self.path)

    def peakmem_read_clinical(self, _):
        self.read_clinical(self.path)

    def time_read_labels(self, _):
        self.read_labels(self.path)

    def peakmem_read_labels(self, _):
        self.read_labels(self.path)

    def time_write_folder(self, _):
        self.write_folder(self.path.parent / "result", {"subtypes.tsv": self.labels})

    def peakmem_write_folder(self, _):
        self.write_folder(self.path.parent / "result", {"subtypes.tsv": self.labels})


class Knowledge:
    """Each is loaded once in a process, so each is timed in a new one."""

    def timeraw_current_symbols(self):
        return "current_symbols(['MLL2'])", "from fastmut.knowledge.symbols import current_symbols"

    def timeraw_load_network(self):
        return "load_network()", "from fastmut.knowledge.networks import load_network"

    def timeraw_load_gene_sets(self):
        return "load_gene_sets()", "from fastmut.knowledge.gene_sets import load_gene_sets"

    def peakmem_all(self):
        from fastmut.knowledge.gene_sets import load_gene_sets
        from fastmut.knowledge.networks import load_network

        load_network(), load_gene_sets()
