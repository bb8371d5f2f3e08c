"""Each estimator, and the jobs built on them."""

import tempfile

from ..cohorts import from_demo
from ..inputs import sizes

METHODS = ["xgene", "ccpw", "2gene", "nbs", "ndmasnf", "snf", "snf-chi2", "lracluster"]


def _model(method):
    from fastmut.models.methods import make_model

    model = make_model(method)
    return model.set_params(n_runs=4) if method == "nbs" else model  # its time grows in step with the runs


class Fit:
    params = (METHODS, sizes(300, 3000, 9000))
    param_names = ("method", "patients")

    def setup(self, method, patients):
        self.cohort = from_demo(patients, n_views=2)
        _model(method).fit(from_demo(100, n_views=2))

    def time_fit(self, method, patients):
        _model(method).fit(self.cohort)

    peakmem_fit = time_fit


class Predict:
    params = (METHODS, sizes(300, 9000))
    param_names = ("method", "patients")

    def setup(self, method, patients):
        self.cohort = from_demo(patients, n_views=2)
        self.model = _model(method).fit(self.cohort.select(self.cohort.patients[:200]))
        self.model.predict(self.cohort.select(self.cohort.patients[:50]))

    def time_predict(self, method, patients):
        self.model.predict(self.cohort)

    peakmem_predict = time_predict


class Jobs:
    params = (["subtype", "auto", "compare", "evaluate", "load", "assign", "explain"], sizes(300, 9000))
    param_names = ("job", "patients")

    def setup(self, job, patients):
        import fastmut

        cohort, self.folder = from_demo(patients), tempfile.TemporaryDirectory()
        saved, clinical = self.folder.name, cohort.clinical.table.join(cohort.clinical.survival)
        result = fastmut.find_subtypes(cohort)
        result.save(saved, report=False)
        self.run = {
            "subtype": lambda: fastmut.find_subtypes(cohort),
            "auto": lambda: fastmut.find_subtypes(cohort, n_clusters="auto"),
            "compare": lambda: fastmut.compare_methods(cohort, ["xgene", "ccpw", "2gene"]),
            "evaluate": lambda: fastmut.evaluate_subtypes(result.subtypes["subtype"], clinical),
            "load": lambda: fastmut.load_result(saved),
            "assign": lambda: fastmut.assign_subtypes(saved, cohort),
            "explain": lambda: fastmut.explain_similarity(saved, *cohort.patients[:2]),
        }[job]
        self.run()

    def teardown(self, job, patients):
        self.folder.cleanup()

    def time_job(self, job, patients):
        self.run()

    peakmem_job = time_job
