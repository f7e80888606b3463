# Downloads. A file that is in data/raw/ is no rule's output, so that Snakemake can never delete it.
# They have a priority since Snakemake starts the jobs with the largest inputs first. Having none, they
# would come last, and with them the largest datasets.


checkpoint probe:
    """Try a download, and note whether the source was reachable. `-R probe` tries again."""
    input:
        trigger=lambda w: plan.probe_trigger(w.source),
    output:
        ".heldout/probes/{source}.txt",
    log:
        "logs/{source}/probe.log",
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage probe {wildcards.source:q} --log {log:q}'


checkpoint fetch_source:
    """Download a source, or fail."""
    input:
        trigger=lambda w: plan.fetch_trigger(w.source),
    output:
        ".heldout/fetched/{source}.txt",
    log:
        "logs/{source}/fetch.log",
    priority: 1
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage fetch {wildcards.source:q} --log {log:q}'


for source, absent in plan.in_mirror.items():

    rule:
        name:
            rule_name("copy_from_mirror", source)
        output:
            absent,
        log:
            f"logs/{source}/fetch.log",
        priority: 1
        localrule: True
        conda:
            ENVIRONMENT
        params:
            source=source,
        shell:
            '"$HELDOUT_PYTHON" -P -m heldout stage fetch {params.source:q} --log {log:q}'
