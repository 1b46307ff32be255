"""What a version's snapshot holds."""

from app.data.storable import storable
from app.evaluation.probe import Probe
from app.models.recommender import Recommender


@storable
class Trained:
    recommender: Recommender
    probe: Probe | None  # the held-out rows on which the next version must do as well
