"""The methods, by their name in a search file."""

from fairsearch.registry import Registry
from fairsearch.training.method import Method
from fairsearch.training.methods import (
    adv,
    balanced,
    ce,
    contrastive,
    dfr,
    eo_glb,
    fairbatch,
    gate,
    inlp,
    leace,
    soft_gap,
    wfc_fast,
)

_BUILT_IN: dict[str, type[Method]] = {
    "wfc": wfc_fast.FastWasserstein,
    "ce": ce.CrossEntropy,
    "balanced": balanced.FastBalanced,
    "inlp": inlp.NullspaceProjection,
    "adv": adv.Adversarial,
    "gate": gate.Gate,
    "fairbatch": fairbatch.FairBatch,
    "eo_glb": eo_glb.GlobalEqualOpportunity,
    "con_dp": contrastive.ContrastiveParity,
    "con_eo": contrastive.ContrastiveOpportunity,
    "soft_gap": soft_gap.SoftGap,
    "leace": leace.Leace,
    "dfr": dfr.FeatureReweighting,
}
METHODS = Registry("method", Method, _BUILT_IN)
