"""Do the bands of a luminescent scan tell how much tissue its light has crossed?"""

from typing import TYPE_CHECKING

from mcfmt.analysis.checks import Check, some

if TYPE_CHECKING:
    from mcfmt.inference.summary import Amount, Result

_LEAST_CONTRAST = 1.3  # of μa, which 640 and 660 nm just have
_WORTHWHILE = 0.85  # of an interval's width


def _half_width(amount: "Amount") -> float:
    return (amount.high - amount.low) / 2 / abs(amount.amount)


def check_depth(result: "Result") -> Check:
    from mcfmt.inference.second_band import contrast, with_a_second_band

    if (ratio := contrast(result)) >= _LEAST_CONTRAST:
        text = f"the bands differ {ratio:.2g} times in absorption, so their colour tells the depth"
        return Check("depth", "ok", text)
    bands = result.fit.scan.luciferase.bands
    what = "bands that tissue absorbs alike, or only one with light," if bands[1:] else "one band"
    text = f"{what} can tell little of depth, and the intervals allow for that"
    found = {name: each for name, each in result.amounts.regions.items() if each.low > 0}
    if not found:
        return Check("depth", "ok", text)
    wavelength, then = with_a_second_band(result)
    widths = {name: (_half_width(each), _half_width(then[name])) for name, each in found.items()}
    gains = some(f"{name} from ±{now:.0%} to ±{later:.0%}" for name, (now, later) in widths.items())
    matters = any(later < _WORTHWHILE * now for now, later in widths.values())
    text += f"; a second band, at {wavelength:g} nm, would take that of {gains} (modelled)"
    return Check("depth", "warn" if matters else "ok", text)
