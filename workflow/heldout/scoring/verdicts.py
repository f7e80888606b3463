"""What a comparison of two models can say."""

BETTER, WORSE, UNCLEAR, TOO_FEW = "better", "worse", "no clear difference", "too few rows to tell"
NOT_JUDGED = "not judged, as the scores are unweighted"
