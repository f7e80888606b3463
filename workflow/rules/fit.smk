rule fit_model:
    """The summary lists the files that only some models have, such as model.npz and refit.py."""
    input:
        table="data/clean/{dataset}.parquet",
        record="data/clean/{dataset}.json",
        dataset_files=lambda w: plan.dataset_files(w.dataset),
        trigger=lambda w: plan.trigger("fit", w.dataset, w.model),
    output:
        outputs_of("fit"),
    log:
        "logs/{dataset}/models/{model}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: plan.threads(w.dataset, w.model)
    resources:
        mem_mb=lambda w: plan.memory("fit", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset, w.model),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage fit {wildcards.dataset:q} {wildcards.model:q}'
        " --threads {threads} --log {log:q}"


# A sweep's members share one job. Having no wildcards, its rule goes before fit_model.
for name, sweep in plan.sweeps:

    rule:
        name:
            rule_name("fit_sweep", name, sweep)
        input:
            table=f"data/clean/{name}.parquet",
            record=f"data/clean/{name}.json",
            dataset_files=plan.dataset_files(name),
            trigger=lambda w, name=name, sweep=sweep: plan.trigger("fit", name, sweep),
        output:
            expand(files_of("fit"), dataset=name, model=plan.models(name, sweep)),
        log:
            f"logs/{name}/models/{sweep}.log",
        conda:
            ENVIRONMENT
        threads: lambda w, name=name, sweep=sweep: plan.threads(name, sweep)
        resources:
            mem_mb=lambda w, name=name: plan.memory("fit", name),
            runtime=lambda w, name=name, sweep=sweep: plan.minutes(name, sweep),
        params:
            dataset=name,
            sweep=sweep,
        shell:
            '"$HELDOUT_PYTHON" -P -m heldout stage fit {params.dataset:q} {params.sweep:q}'
            " --threads {threads} --log {log:q}"
