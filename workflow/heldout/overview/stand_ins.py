"""The irreducible loss of a simulated stand-in, whose process is known."""

from heldout.audit.evidence import Evidence


def irreducible_loss(evidence: Evidence) -> float | None:
    """Returns the true process's expected RMSE or error rate on the test rows, if it has this response."""
    spec, test = evidence.spec, evidence.test
    stand_in = spec.source.stand_in
    if stand_in is None or not len(test):
        return None
    if spec.source.reader == "enron":
        from heldout.sources.simulated_enron import least_error_rate

        if spec.response.name != "label" or "text" not in test.words or spec.derive or spec.rename:
            return None
        words = test.words["text"]
        return least_error_rate(stand_in.seed, words.counts, words.vocabulary.tolist())
    from heldout.sources.simulated_weather import least_rmse

    if spec.has_classes or evidence.clock != "clock":
        return None
    return least_rmse(
        stand_in.seed, stand_in.size, test.frame.clock.to_numpy(), evidence.response(test).to_numpy()
    )
