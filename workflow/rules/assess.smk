rule assess_dataset:
    """Score every model on the same rows, and audit the data, the fits and the scores."""
    input:
        lambda w: plan.inputs("assess", w.dataset),
    output:
        scores=report(
            "results/{dataset}/scores.csv",
            caption="../report/scores.rst",
            category="{dataset}",
            subcategory="Results",
            labels={"result": "scores"},
        ),
        audit=report(
            "results/{dataset}/audit.json",
            caption="../report/audit.rst",
            category="{dataset}",
            subcategory="Results",
            labels={"result": "audit"},
        ),
    log:
        "logs/{dataset}/assess.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda w: plan.memory("assess", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset),
    params:
        digest=lambda w: plan.digests.assess(w.dataset),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage assess {wildcards.dataset:q} --log {log:q}'
