"""What a comparison of two models can say."""

BETTER = "better"
WORSE = "worse"
UNCLEAR = "no clear difference"
TOO_FEW = "too few rows to tell"
NOT_JUDGED = "not judged, as the scores are unweighted"
