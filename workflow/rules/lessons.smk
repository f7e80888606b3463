rule work_out_truth:
    """For a simulated source: expected losses and learning curves, from the known process."""
    input:
        lambda w: plan.inputs("truth", w.dataset),
    output:
        "results/{dataset}/truth.json",
    log:
        "logs/{dataset}/truth.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda w: plan.memory("truth", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset),
    params:
        digest=lambda w: plan.digests.truth(w.dataset),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage truth {wildcards.dataset:q} --log {log:q}'


rule write_lessons:
    input:
        *plan.page_inputs("lessons"),
    output:
        "results/lessons.html",
    log:
        "logs/lessons.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        digest=plan.index_digest,
        options=plan.index_options,
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage lessons {params.options:q} --log {log:q}'
