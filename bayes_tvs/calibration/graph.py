"""The item model as a PyMC model, for researchers who want other priors or more structure."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Apply, Op

from bayes_tvs.calibration import logistic
from bayes_tvs.calibration.density import ItemDensity
from bayes_tvs.calibration.exam import Exam
from bayes_tvs.calibration.fitting import ItemFit
from bayes_tvs.calibration.logistic_kernel import OGIVE
from bayes_tvs.calibration.parts import Groups, Part
from bayes_tvs.calibration.priors import LOG_SPREAD_SD, SHIFT_SD
from bayes_tvs.calibration.splines import Splines
from bayes_tvs.inference.sampler import Sampler


class MarginalLikelihood(Op):
    """One test's log likelihood and its gradient, from the density that every other fit uses."""

    def __init__(self, density: ItemDensity) -> None:
        self.density = density

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, [pt.as_tensor_variable(inputs[0])], [pt.dscalar(), pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: list[list[Any]]) -> None:
        with np.errstate(all="ignore"):  # the sampler takes NaN for a divergence
            table, _, pullback = self.density.evaluate(inputs[0])
            value, counts = self.density.patterns.log_likelihood(table, self.density.log_weights)
            output_storage[0][0] = np.asarray(value)
            output_storage[1][0] = pullback(counts) - pullback(np.zeros_like(counts))

    def pullback(self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]) -> list[Any]:
        return [cotangents[0] * outputs[1]]


def build(exam: Exam, fits: Sequence[ItemFit], model: pm.Model) -> pm.Model:
    """Add to ``model`` each prior that it lacks, and the likelihood."""
    model.add_coords({"item": list(exam.answers.items), "test": list(exam.tests)})
    model.add_coord("parameter", range(sum(fit.density.size for fit in fits)))
    with model:
        positions = []
        for test, fit in enumerate(fits):
            x = pt.zeros(fit.density.size)
            for part, slots in zip(fit.density.parts, fit.density.slots, strict=True):
                for k, values in enumerate(_free_parameters(exam, fits, part, test)):
                    x = x[slots[0, k] if k in part.shared else slots[:, k]].set(values)
            positions.append(x)
        pm.Deterministic("position", pt.concatenate(positions), dims="parameter")
        terms = [MarginalLikelihood(f.density).make_node(x).outputs[0] for f, x in zip(fits, positions, strict=True)]
        pm.Potential("answers", pt.add(*terms))
    return model


def sampler(model: pm.Model) -> Sampler:
    """Compile an extended model."""
    with warnings.catch_warnings():
        # The kernel is compiled already, and calling it through Python costs a tenth of its time.
        warnings.filterwarnings("ignore", "Numba will use object mode to run MarginalLikelihood")
        return Sampler.compile(model, adaptation="low_rank")


def _normal(name: str, mean: Any, sd: Any, dims: str | tuple[str, ...], **bounds: float) -> Any:
    """The researcher's own variable of this name, or else the default."""
    model = pm.modelcontext(None)
    if name in model.named_vars:
        return model[name]
    return (pm.TruncatedNormal if bounds else pm.Normal)(name, mu=mean, sigma=sd, dims=dims, **bounds)


def _free_parameters(exam: Exam, fits: Sequence[ItemFit], part: Part, test: int) -> list[Any]:
    """The part's free parameters, one entry for each, from the natural ones that carry the priors."""
    model, priors, places = pm.modelcontext(None), fits[test].design.priors, list(exam.tests.values())[test]
    if isinstance(part, Groups):
        model.add_coord("other_group", exam.groups[1:])
        scales = {"group_mean": SHIFT_SD, "group_log_sd": LOG_SPREAD_SD}
        return [_normal(name, 0, sd, ("test", "other_group"))[test] for name, sd in scales.items()]
    items = places[part.columns]
    if isinstance(part, Splines):
        model.add_coord("term", range(max(p.width for design in exam.designs for p in design.parts())))
        weights = _normal("spline_weight", 0, 1, ("item", "term"))
        return [weights[items, k] for k in range(part.width)]
    if "log slope" in part.shared.values():
        first = pt.log(_normal("slope", priors.slope_mean, priors.slope_sd, "test", lower=0)[test])
    elif isinstance(part, logistic.Anchors):
        first = _normal("anchor_log_sd", 0, LOG_SPREAD_SD, "test")[test]
    else:
        each = [np.tile([f.design.priors.slope_mean, f.design.priors.slope_sd], (f.design.n_items, 1)) for f in fits]
        mean, sd = exam.join(each).T
        first = pt.arcsinh(_normal("slope", mean, sd, "item")[items] / OGIVE)
    if isinstance(part, logistic.Anchors):
        return [first, _normal("anchor_mean", 0, SHIFT_SD, "test")[test]]
    d = _normal("intercept", priors.intercept_mean, priors.intercept_sd, "item")[items]
    if isinstance(part, logistic.OneParameter):
        return [first, d]
    z = d / pt.cosh(first)
    if not isinstance(part, logistic.ThreeParameter):
        return [first, z]
    centres = exam.join([design.logit_guessing for design in exam.designs])
    logit_c = _normal("logit_guessing", centres, priors.guessing_sd, "item")[items]
    share = logit_c + pt.softplus(-z)
    return [first, z + pt.softplus(share), share]
