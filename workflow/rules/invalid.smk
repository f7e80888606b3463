# A dataset whose file is invalid fails as a job, so that the others go on. Its results wait for that job, which
# never succeeds. So Snakemake does not delete them, and nothing is made from them.
for name in plan.held_back:
    refusal = rule_name("refuse", name)

    rule:
        name:
            refusal
        output:
            f".heldout/{refusal}",
        log:
            f"logs/{name}/refuse.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            dataset=name,
        shell:
            '"$HELDOUT_PYTHON" -P -m heldout stage prepare {params.dataset:q} --log {log:q}'

    rule:
        name:
            rule_name("hold_back", name)
        input:
            refusal=f".heldout/{refusal}",
            trigger=lambda w: plan.invalid_trigger(w.result),
        output:
            "{result}",
        log:
            "logs/{result}.log",
        wildcard_constraints:
            result=results_of(name),
        localrule: True
        conda:
            ENVIRONMENT
        shell:
            "false"
