"""The one hook by which a plugin hands over its components."""

from collections.abc import Mapping

import pluggy

PROJECT = "weightkit"
"""The name of the pluggy project, and of the entry-point group."""

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def weightkit_components() -> Mapping[str, object]:
    """Return the plugin's components by name. It is called once per registry, and never during a fit.

    Returns
    -------
    mapping from str to component
        A component is the class of a rule, of a part or of a learner; or a `Scheme` or a `Candidate`, or a
        function that returns one. Its kind follows from the methods it has, and an estimator instance
        stands for a candidate. Names are made of letters, digits, ``_`` and ``-``.

    Examples
    --------
    >>> import weightkit as wk
    >>> @wk.hookimpl
    ... def weightkit_components():
    ...     return {"gentle_gapboost": wk.schemes.gapboost(rho_source=-0.1)}
    """
    raise NotImplementedError
