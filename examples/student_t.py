"""Extend the pooling model in PyMC, and still get every summary, check, plot and the report.

The study effects become Student-t with 4 degrees of freedom, so that an odd study pulls the typical rates less.
"""

import pymc as pm

import bayes_tvs as tvs


class HeavyTailed(tvs.PoolingModel):
    def effect_scale(self, dims):
        # A normal whose variance is InverseGamma(ν/2, ν/2) is Student-t with ν degrees of freedom.
        return pm.math.sqrt(pm.InverseGamma("inflation", 2, 2, dims=dims))


model = HeavyTailed(tvs.tomm(), title="The TOMM with Student-t study effects")
with model.pymc:
    # Anything else can be added in the usual way.
    fpr, tpr = model.pymc["typical"][0, 0], model.pymc["typical"][0, 1]
    pm.Deterministic("youden", tpr - fpr)

fit = model.fit()
print(fit)
print(f"Youden's index: {float(fit.idata['posterior']['youden'].median()):.2f}")
tvs.save(fit, "results/student_t")
