"""A paragraph for a paper's methods section, from what a classified table records."""

import re
from collections.abc import Mapping
from typing import Any

from .._models.named import V1_CITATION, V2_CITATION, descriptions

_RULES = {
    "thresholds": "the most probable one, if it reaches the mass-dependent threshold of ROGER v2",
    "max": "the most probable one",
    "random": "drawn at random from its probabilities",
}
_ERRORS = {
    "averaged": "The probabilities were averaged over the errors of the hosts' properties.",
    "ignored": "The errors of the hosts' properties were not propagated.",
}
_SIGMAS = {
    "best": ", by a likelihood fit of each group in its surroundings",
    "biweight": ", as the biweight scale of the members inside R200",
    "members": ", by a likelihood fit to each group's listed members",
}
_CORRECTIONS = {
    "likelihood": "corrected for misclassification by a likelihood fit to the galaxies' "
    "probabilities",
    "inversion": "corrected for misclassification by inverting the confusion matrix (Martinez et "
    "al. 2025, arXiv:2502.04446)",
    "none": "counted in the predicted classes, with no correction",
}


def methods_paragraph(meta: Mapping[str, Any], correction: Mapping[str, Any] | None) -> str:
    """Says only what ``meta`` and the correction's ``meta`` hold."""
    sentences = (
        _classification(meta)
        if "RG_MODEL" in meta
        else ["The table does not record how it was classified."]
    )
    if correction is not None:
        by = f", in slices of {correction['RG_CBY']}," if "RG_CBY" in correction else ""
        weights = f", weighted by {correction['RG_CWGT']}" if "RG_CWGT" in correction else ""
        sentences.append(
            f"The distributions of {correction['RG_CCOL']}{by} were "
            f"{_CORRECTIONS[correction['RG_CMETH']]}{weights}; intervals are 68%."
        )
    first_version = str(meta.get("RG_MODEL")).startswith("roger1-")
    return " ".join([*sentences, f"Cite: {V1_CITATION if first_version else V2_CITATION}."])


def _classification(meta: Mapping[str, Any]) -> list[str]:
    name, rule = meta["RG_MODEL"], meta.get("RG_RULE")
    sample = descriptions().get(name, {}).get("provenance", {}).get("sample")
    sentences = [
        f"Orbital probabilities were computed by the ROGER method with astro_roger "
        f"{meta.get('RG_VERS', '')} and the model {name}"
        + (f", trained on {sample.rstrip('.')}." if sample else ".")
    ]
    if "RG_COSMO" in meta:
        sentences.append(
            "Galaxies within 3 R200 and 3 sigma of a group were placed in projected phase space, "
            f"in the cosmology {meta['RG_COSMO']}."
        )
    sources = str(meta.get("RG_GRPS"))
    if re.search(r"sigma:[^;]*from galaxies", sources):
        how = _SIGMAS.get(meta.get("RG_SIGMA", ""), "")
        sentences.append(
            f"Velocity dispersions that were not given were measured from the galaxies{how}."
        )
    if re.search(r"sigma:[^;]*from [mr]|from sigma|m200:[^;]*from galaxies", sources):
        sentences.append(f"Sigma and M200 were linked by the relation {meta.get('RG_RELAT')}.")
    if "RG_MINM" in meta:
        sentences.append(f"The model was extended to hosts down to log M200 = {meta['RG_MINM']}.")
    if meta.get("RG_ERRS") in _ERRORS:
        sentences.append(_ERRORS[meta["RG_ERRS"]])
    if rule is not None:
        own = f"the most probable one, if it reaches the thresholds {rule}"
        seed = f" (seed {meta['RG_SEED']})" if "RG_SEED" in meta else ""
        sentences.append(f"A galaxy's class is {_RULES.get(rule, own)}{seed}.")
    return sentences
