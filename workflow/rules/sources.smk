# Downloads. The files themselves are no rule's output: Snakemake would delete one put there by hand.


checkpoint probe:
    """Try a download, and note whether the source was reachable. `-R probe` tries again."""
    output:
        ".heldout/probes/{source}.txt",
    log:
        "logs/{source}/probe.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        offline=plan.settings.offline,
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage probe {wildcards.source:q} --log {log:q}'


checkpoint fetch_source:
    """Download a source, or fail."""
    output:
        ".heldout/fetched/{source}.txt",
    log:
        "logs/{source}/fetch.log",
    localrule: True
    conda:
        ENVIRONMENT
    shell:
        '"$HELDOUT_PYTHON" -P -m heldout stage fetch {wildcards.source:q} --log {log:q}'
