rule prepare_table:
    """Read, clean and split a dataset. Its data counts through the digest, by content and not by date."""
    input:
        lambda w: plan.inputs("prepare", w.dataset),
    output:
        table="data/clean/{dataset}.parquet",
        record="data/clean/{dataset}.json",
    log:
        "logs/{dataset}/prepare.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda w: plan.memory("prepare", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset),
    params:
        digest=lambda w: plan.digests.prepare(w.dataset),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage prepare {wildcards.dataset:q} --log {log:q}'
