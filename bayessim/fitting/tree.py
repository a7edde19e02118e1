"""The draws as ArviZ needs them, and as bayessim does.

ArviZ's summary fails on a posterior in which a dimension has further labels, such as each
individual's group. So `idata` keeps those in a group of their own.

It also lays out a variable's values by the order in which dimensions first occur in the posterior,
but names the rows by the variable's own order. Where those differ, values stand beside the wrong
names. So variables with fewer dimensions come first, then those that bring in a new one. Where
that is not enough, a part adds a placeholder that brings in a dimension early.
"""

from collections.abc import Mapping

import xarray as xr

LABELS = "labels"
_PLACEHOLDER = "placeholder"


def for_arviz(idata: xr.DataTree, placeholders: Mapping[str, xr.DataArray]) -> xr.DataTree:
    posterior, idata = _own_variables(idata), idata.copy()
    if labels := [name for name in posterior.coords if name not in posterior.dims]:
        idata[LABELS] = posterior.reset_coords()[labels]
    marked = {name: x.assign_attrs({_PLACEHOLDER: 1}) for name, x in placeholders.items()}
    posterior = posterior.assign(marked).drop_vars(labels, errors="ignore")
    early = {x.dims[2] for x in posterior.values() if x.ndim == 3}
    names = sorted(
        posterior, key=lambda name: (posterior[name].ndim, bool(early & set(posterior[name].dims)))
    )
    idata["posterior"] = xr.Dataset(
        {name: posterior[name].variable for name in names},
        {name: posterior[name] for name in posterior.indexes},
        posterior.attrs,
    )
    return idata


def labelled_posterior(idata: xr.DataTree) -> xr.Dataset:
    labels = idata[LABELS].to_dataset().data_vars if LABELS in idata else {}
    return _own_variables(idata).assign_coords(labels)


def for_saving(idata: xr.DataTree) -> xr.DataTree:
    """The inverse of `for_arviz`: a file has every label in its posterior."""
    saved = idata.drop_nodes(LABELS, errors="ignore")
    saved["posterior"] = labelled_posterior(idata)
    return saved


def _own_variables(idata: xr.DataTree) -> xr.Dataset:
    posterior = idata["posterior"].to_dataset()
    return posterior.drop_vars([name for name, x in posterior.items() if _PLACEHOLDER in x.attrs])
