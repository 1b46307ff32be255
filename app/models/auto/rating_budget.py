"""How many sweeps `auto_rating` may run. A step is the work of one factor on one rating."""

from app.data.interactions import Interactions
from app.models.auto.rating_trials import Form
from app.models.bayesian.algorithm import by_size

# For all the final chains at an effort of 1, by the number of rows. Large data gets little more:
# its steps wait for memory, and its posterior is narrow, so fewer draws describe it.
_STEPS = {5e3: 1e7, 2e4: 4e8, 1e5: 2e9, 1e6: 2.5e10, 1e7: 3.5e10}
_PER_SWEEP, _PER_ROW, _PER_TIMED_ROW = 400_000, 3, 12
_PER_FACTOR_OF_USER_OR_ITEM = 13
_LEAST_SWEEPS = 24


def affordable_sweeps(form: Form, data: Interactions, effort: float) -> int:
    per_row = form.factors + _PER_ROW + _PER_TIMED_ROW * form.time_effects
    factors = form.factors * (data.n_users + data.n_items)
    steps = _PER_SWEEP + per_row * len(data) + _PER_FACTOR_OF_USER_OR_ITEM * factors
    return max(int(effort * by_size(_STEPS, data) / steps), _LEAST_SWEEPS)
