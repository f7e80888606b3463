rule assess_dataset:
    """Score every model on the same rows, answer the questions, and audit the data, the fits and the scores. The audit lists predictions/."""
    input:
        table="data/clean/{dataset}.parquet",
        record="data/clean/{dataset}.json",
        summary=of_each_model("summary.json"),
        predictions=of_each_model("predictions.parquet"),
        coefficients=of_each_model("coefficients.csv"),
        effects=of_each_model("effects.csv"),
        dataset_files=lambda w: plan.dataset_files(w.dataset),
        trigger=lambda w: plan.trigger("assess", w.dataset),
    output:
        outputs_of("assess"),
    log:
        "logs/{dataset}/assess.log",
    conda:
        ENVIRONMENT
    threads: lambda w: plan.spare_threads()
    resources:
        mem_mb=lambda w: plan.memory("assess", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage assess {wildcards.dataset:q}'
        " --threads {threads} --log {log:q}"
