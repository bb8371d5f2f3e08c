from .cohort import Cohort as Cohort
from .concurrency import threads as threads
from .core.affinity import affinity as affinity
from .core.fusion import fuse as fuse
from .core.logrank import logrank as logrank
from .core.propagation import propagate as propagate
from .core.spectral import spectral as spectral
from .core.ward import ward as ward
from .core.xgene import xgene_similarity as xgene_similarity
from .errors import ConvergenceError as ConvergenceError
from .errors import FastmutError as FastmutError
from .errors import InputError as InputError
from .errors import TooLargeError as TooLargeError
from .io.cohort import read_cohort as read_cohort

__version__: str
