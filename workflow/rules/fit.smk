rule fit_model:
    input:
        lambda w: plan.inputs("fit", w.dataset, w.model),
    output:
        coefficients=report(
            "results/{dataset}/models/{model}/coefficients.csv",
            caption="../report/coefficients.rst",
            category="{dataset}",
            subcategory="Coefficients",
            labels={"model": "{model}"},
        ),
        terms="results/{dataset}/models/{model}/terms.csv",
        summary="results/{dataset}/models/{model}/summary.json",
        predictions="results/{dataset}/models/{model}/predictions.parquet",
    log:
        "logs/{dataset}/models/{model}.log",
    conda:
        ENVIRONMENT
    threads: lambda w: plan.threads(w.dataset, w.model)
    resources:
        mem_mb=lambda w: plan.memory("fit", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset, w.model),
    params:
        digest=lambda w: plan.digests.fit(w.dataset, w.model),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage fit {wildcards.dataset:q} {wildcards.model:q}'
        " --threads {threads} --log {log:q}"


# A sweep's members share one job. Having no wildcards, its rule goes before fit_model.
for name, sweep in plan.sweeps:

    rule:
        name:
            plan.sweep_rule(name, sweep)
        input:
            lambda w, name=name, sweep=sweep: plan.inputs("fit", name, sweep),
        output:
            plan.model_files(name, sweep),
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
            digest=lambda w, name=name, sweep=sweep: plan.digests.fit(name, sweep),
        shell:
            '"$HELDOUT_PYTHON" -P -m heldout stage fit {params.dataset:q} {params.sweep:q}'
            " --threads {threads} --log {log:q}"
