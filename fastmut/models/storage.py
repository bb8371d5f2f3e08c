"""A fitted model as plain arrays and JSON, with no pickle. docs/results.md gives the format.

Only data is stored: the fitted patients, their labels and the knowledge used. All else is computed again on loading.
"""

import io
import json
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastmut.cohort import Cohort, View
from fastmut.knowledge.networks import Network
from fastmut.models.base import Knowledge, SubtypeModel
from fastmut.models.methods import make_model

# Parameters that name outside sources, or this machine's resources. The stored knowledge stands for the sources.
_NOT_STORED = {"drivers", "network", "ontology", "annotations", "n_jobs", "random_state"}


def dump_model(model: SubtypeModel, method: str, catalogue: pd.Index) -> bytes:
    """The bytes of model.npz. `catalogue` holds the genes that count towards `n_drivers`."""
    cohort, knowledge, views = model.cohort_, model.knowledge_, model.training_.views
    header: dict[str, Any] = {
        "method": method,
        "parameters": {name: value for name, value in model.get_params().items() if name not in _NOT_STORED},
        "seed": model.seed_,
        "catalogue": catalogue,
        "patients": cohort.patients,
        "genes": cohort.genes,
        "panel": cohort.panel,
        "views": [
            {"name": name, "kind": view.kind, "standardise": view.standardise, "features": view.data.columns}
            for name, view in views.items()
        ],
    }
    arrays = {"labels": model.labels_, "fitted_rows": model.fitted_rows_, "sequenced": cohort.sequenced}
    arrays |= _sparse_parts("mutations", cohort.mutations)
    arrays |= {f"view_{index}": view.data.to_numpy() for index, view in enumerate(views.values())}
    if knowledge.confidence is not None:
        header["drivers"], arrays["confidence"] = knowledge.confidence.index, knowledge.confidence.to_numpy()
    if knowledge.gene_similarity is not None:
        arrays["gene_similarity"] = knowledge.gene_similarity.to_numpy()
    if knowledge.pathways is not None:
        header["pathways"] = {"genes": knowledge.pathways.index, "names": knowledge.pathways.columns}
        arrays["pathways"] = knowledge.pathways.to_numpy(bool)
    if knowledge.network is not None:
        header["network"] = {"genes": knowledge.network.genes, "name": knowledge.network.name}
        arrays |= _sparse_parts("network", knowledge.network.adjacency)
    arrays["header"] = np.frombuffer(json.dumps(header, default=_as_json).encode(), np.uint8)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def restore_model(data: bytes) -> tuple[SubtypeModel, pd.Index]:
    """The model and the catalogue that `dump_model` was given."""
    arrays = np.load(io.BytesIO(data), allow_pickle=False)
    header = json.loads(arrays["header"].tobytes())
    model = make_model(header["method"]).set_params(**header["parameters"], random_state=header["seed"])
    model.seed_, model.labels_, model.fitted_rows_ = header["seed"], arrays["labels"], arrays["fitted_rows"]
    model.patients_, genes = pd.Index(header["patients"]), pd.Index(header["genes"], dtype=str)
    fitted = model.patients_[model.fitted_rows_]
    views = {
        view["name"]: View(
            pd.DataFrame(arrays[f"view_{index}"], fitted, view["features"]), view["kind"], view["standardise"]
        )
        for index, view in enumerate(header["views"])
    }
    panel = None if header["panel"] is None else pd.Index(header["panel"])
    mutations = _sparse(arrays, "mutations", len(genes))
    model.cohort_ = Cohort(model.patients_, genes, mutations, arrays["sequenced"], views, panel=panel)
    model.knowledge_ = _knowledge(header, arrays)
    return model.encode(), pd.Index(header["catalogue"])


def _knowledge(header: dict[str, Any], arrays: Any) -> Knowledge:
    parts: dict[str, Any] = {}
    if "confidence" in arrays:
        parts["confidence"] = pd.Series(arrays["confidence"], header["drivers"])
    if "gene_similarity" in arrays:
        parts["gene_similarity"] = pd.DataFrame(arrays["gene_similarity"], header["drivers"], header["drivers"])
    if "pathways" in arrays:
        parts["pathways"] = pd.DataFrame(arrays["pathways"], header["pathways"]["genes"], header["pathways"]["names"])
    if "network" in header:
        genes = pd.Index(header["network"]["genes"])
        parts["network"] = Network(genes, _sparse(arrays, "network", len(genes)), header["network"]["name"])
    return Knowledge(**parts)


def _sparse_parts(name: str, matrix: sparse.csr_array) -> dict[str, np.ndarray]:
    return {f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}


def _sparse(arrays: Any, name: str, n_columns: int) -> sparse.csr_array:
    data, indices, indptr = (arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = sparse.csr_array((data, indices, indptr), (len(indptr) - 1, n_columns))
    matrix.check_format()  # kernels trust these indices
    return matrix


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
