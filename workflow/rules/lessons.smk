rule work_out_truth:
    """For a simulated source: expected losses and learning curves, from the known process."""
    input:
        table="data/clean/{dataset}.parquet",
        record="data/clean/{dataset}.json",
        summary=of_each_model("summary.json"),
        dataset_files=lambda w: plan.dataset_files(w.dataset),
        trigger=lambda w: plan.trigger("truth", w.dataset),
    output:
        outputs_of("truth"),
    log:
        "logs/{dataset}/truth.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda w: plan.memory("truth", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage truth {wildcards.dataset:q} --log {log:q}'


rule write_lessons:
    input:
        *plan.reports,
        trigger=lambda w: plan.page_trigger("lessons"),
    output:
        "results/lessons.html",
    log:
        "logs/lessons.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        options=index_options(plan.settings),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage lessons {params.options:q} --log {log:q}'
