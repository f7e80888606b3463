rule report_dataset:
    """The manifest lists the figures whose names vary."""
    input:
        assessed=files_of("assess"),
        summary=of_each_model("summary.json"),
        coefficients=of_each_model("coefficients.csv"),
        terms=of_each_model("terms.csv"),
        effects=of_each_model("effects.csv"),
        predictions=of_each_model("predictions.parquet"),
        truth=lambda w: (
            [f"results/{w.dataset}/truth.json"] if plan.has_process(w.dataset) else []
        ),
        trigger=lambda w: plan.trigger("report", w.dataset),
    output:
        outputs_of("report"),
    log:
        "logs/{dataset}/report.log",
    conda:
        ENVIRONMENT
    threads: lambda w: plan.spare_threads()
    resources:
        mem_mb=lambda w: plan.memory("report", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage report {wildcards.dataset:q}'
        " --threads {threads} --log {log:q}"


rule write_index:
    input:
        *plan.reports,
        *plan.lessons,
        trigger=lambda w: plan.page_trigger("index"),
    output:
        "results/index.html",
    log:
        "logs/index.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        # The trigger covers these. With `input`, Snakemake need not import pandas to record them.
        options=lambda w, input: index_options(plan.settings),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage index {params.options:q} --log {log:q}'
