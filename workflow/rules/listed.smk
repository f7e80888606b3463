# A file that only some jobs write is listed in its job's record, and cannot be that rule's output.
# These rules let your own rules, and other datasets, ask for one all the same.


rule find_model_file:
    input:
        "results/{dataset}/models/{model}/summary.json",
    output:
        update("results/{dataset}/models/{model}/{file}"),
    log:
        "logs/{dataset}/models/{model} {file}.log",
    wildcard_constraints:
        file=any_of(FIT.sometimes),
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        "test -e {output:q} || (echo This model has no such file: {output:q} | tee {log:q} >&2; false)"


for name, table in plan.new_tables:

    rule:
        name:
            rule_name("find_predictions", name, table)
        input:
            f"results/{name}/audit.json",
        output:
            update(f"results/{name}/predictions/{table}.csv"),
        log:
            f"logs/{name}/predictions/{table}.log",
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            "test -e {output:q} 2> {log:q}"
