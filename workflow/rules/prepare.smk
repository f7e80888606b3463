rule prepare_table:
    """Read, clean and split a dataset. The record lists any word counts and tables to predict."""
    input:
        tables=lambda w: plan.tables(w.dataset),
        dataset_files=lambda w: plan.dataset_files(w.dataset),
        trigger=lambda w: plan.trigger("prepare", w.dataset),
    output:
        table="data/clean/{dataset}.parquet",
        record="data/clean/{dataset}.json",
        results=outputs_of("prepare"),
    log:
        "logs/{dataset}/prepare.log",
    conda:
        ENVIRONMENT
    threads: lambda w: plan.spare_threads()
    resources:
        mem_mb=lambda w: plan.memory("prepare", w.dataset),
        runtime=lambda w: plan.minutes(w.dataset),
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage prepare {wildcards.dataset:q}'
        " --threads {threads} --log {log:q}"


# Where a table is missing and no rule makes it, the job says so, and the other datasets go on.
use rule prepare_table as prepare_without_table with:
    input:
        trigger=lambda w: plan.trigger("prepare", w.dataset),


ruleorder: prepare_table > prepare_without_table
