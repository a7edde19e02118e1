"""The draws as ArviZ needs them, and as bayessim does.

ArviZ's summary fails on a posterior in which a dimension has further labels, such as each
individual's group. So `idata` keeps those in a group of their own.

It also lays out a variable's values by the order in which dimensions first occur in the posterior,
but names the rows by the variable's own order. Where those differ, values stand beside the wrong
names. So the variables are put in an order in which "dimension" is the last to occur.
"""

import xarray as xr

from bayessim.embedding.full_weights import OWNERS

LABELS = "labels"
UNNAMED = ("unnamed_lapse", "unnamed_sharpness")
EVENNESS = {attention: f"{attention}_evenness" for attention, _, _ in OWNERS.values()}


def for_arviz(idata: xr.DataTree) -> xr.DataTree:
    posterior, idata = _own_variables(idata), idata.copy()
    if labels := [name for name in posterior.coords if name not in posterior.dims]:
        idata[LABELS] = posterior.reset_coords()[labels]
    # Extending a fit that was saved without these leaves gaps in them.
    gappy = [name for name in UNNAMED if name in posterior and posterior[name].isnull().any()]
    posterior = posterior.drop_vars(labels + gappy)
    for attention, sensitivity, _ in OWNERS.values():
        if attention in posterior and sensitivity not in posterior:  # nothing else can come first
            mean = xr.ufuncs.log(posterior[attention]).mean("dimension")
            posterior[EVENNESS[attention]] = xr.ufuncs.exp(mean)
    names = sorted(posterior, key=lambda name: (posterior[name].ndim, name != "z"))
    idata["posterior"] = xr.Dataset(
        {name: posterior[name].variable for name in names}, posterior.coords, posterior.attrs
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
    return idata["posterior"].to_dataset().drop_vars(EVENNESS.values(), errors="ignore")
