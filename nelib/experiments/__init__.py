"""Named experiments, the stored studies made of them, and the chapter's claims that those test.

Exports load on first use, so that `nelib list` does not import JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
