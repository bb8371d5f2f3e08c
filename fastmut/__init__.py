"""Cancer subtypes from somatic mutations, alone or fused with other omics."""

import lazy_loader

# Imported now, so that a later fork is noticed even if no kernel has been loaded yet.
from fastmut import concurrency as concurrency

__version__ = "0.1.0"

# The public names are listed in __init__.pyi, and each is imported at its first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
