"""How evenly rates are shared."""

from typing import Any

from jaxtyping import Bool, Float


def jain_index(
    rates: Float[Any, "users *rest"], counted: Bool[Any, "users *#rest"]
) -> Float[Any, "*rest"]:
    """(Σ r)² / (n · Σ r²) over the n who count, in NumPy or JAX. NaN if they all get nothing."""
    xp = rates.__array_namespace__()
    rates = xp.where(counted, rates, 0)
    spread = counted.sum(0) * (rates**2).sum(0)
    return rates.sum(0) ** 2 / xp.where(spread > 0, spread, xp.nan)
