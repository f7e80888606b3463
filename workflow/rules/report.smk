rule report_dataset:
    input:
        lambda w: plan.inputs("report", w.dataset),
    output:
        page=report(
            "results/{dataset}/report.html",
            caption="../report/page.rst",
            category="{dataset}",
            subcategory="Results",
            labels={"result": "report"},
        ),
        pairs=report(
            "results/{dataset}/figures/pairs.png",
            caption="../report/pairs.rst",
            category="{dataset}",
            subcategory="Results",
            labels={"result": "pairs plot"},
        ),
        manifest="results/{dataset}/manifest.json",
    log:
        "logs/{dataset}/report.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda w: plan.memory("report", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset),
    params:
        digest=lambda w: plan.digests.report(w.dataset),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage report {wildcards.dataset:q} --log {log:q}'


rule write_index:
    input:
        *plan.page_inputs("index"),
        *plan.lessons,
    output:
        "results/index.html",
    log:
        "logs/index.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        digest=plan.index_digest,
        options=plan.index_options,
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage index {params.options:q} --log {log:q}'
